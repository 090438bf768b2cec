"""Sampling errors, intervals and the selection-corrected score."""
