"""Fit the steps of a plan on one fold."""
