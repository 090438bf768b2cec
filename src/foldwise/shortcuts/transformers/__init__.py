"""Shortcuts for a pipeline's intermediate steps."""
