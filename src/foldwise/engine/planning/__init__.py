"""Merge candidates into a tree of shared steps, before anything is fitted."""
