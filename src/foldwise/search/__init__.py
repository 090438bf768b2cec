"""The search loop, and the scikit-learn classes that call it."""
