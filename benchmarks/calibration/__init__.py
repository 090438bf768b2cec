"""Measure the verdict against the winner's score on fresh data."""
