"""Figures, and the HTML page built from the same figures."""
