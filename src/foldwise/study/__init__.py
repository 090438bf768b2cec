"""A sealed test set, fixed folds, and every search made on them."""
