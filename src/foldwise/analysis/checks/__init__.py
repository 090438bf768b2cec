"""Findings about the data, the scores and the ranges that were searched."""
