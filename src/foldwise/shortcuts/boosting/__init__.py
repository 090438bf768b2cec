"""Shortcuts for ensembles that grow in rounds."""
