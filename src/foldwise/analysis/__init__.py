"""From results to a verdict. Nothing here fits a model."""
