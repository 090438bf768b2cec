"""Columns that a model must not use, and cells unlike the training rows."""
