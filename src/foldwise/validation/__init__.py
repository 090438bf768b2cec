"""Score a model or a whole search: cross-validation, curves, nesting and comparisons."""
