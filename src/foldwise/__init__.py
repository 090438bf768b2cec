"""Fast, honest model selection for scikit-learn."""
