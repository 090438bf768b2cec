"""Turn fitted models and their predictions into scores."""
