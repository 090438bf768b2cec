"""Run the built-in models or the user's own search on a study's folds."""
