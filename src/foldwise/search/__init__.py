"""Searches and validation functions: thin clients of the engine."""
