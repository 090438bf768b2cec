"""Choose a table's kind of split, seal its test set and draw its folds."""
