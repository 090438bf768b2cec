"""Figures of searches, studies and comparisons.

Each function draws on the `ax` that it is given, or on a new figure that pyplot does not hold,
and returns the figure. Save it with ``savefig``, or leave it as a notebook cell's value.
"""

from foldwise.reporting.diagnostics import diagnose
from foldwise.reporting.figures.curves import learning_curve, validation_curve
from foldwise.reporting.figures.heatmap import heatmap
from foldwise.reporting.figures.intervals import differences, estimates, leaderboard
from foldwise.reporting.figures.mistakes import confusion, precision_recall, residuals, roc
from foldwise.reporting.figures.parameters import effects, parallel
from foldwise.reporting.figures.progress import progress
from foldwise.reporting.figures.spread import fold_scores, folds, split_luck

__all__ = [
    "confusion",
    "diagnose",
    "differences",
    "effects",
    "estimates",
    "fold_scores",
    "folds",
    "heatmap",
    "leaderboard",
    "learning_curve",
    "parallel",
    "precision_recall",
    "progress",
    "residuals",
    "roc",
    "split_luck",
    "validation_curve",
]
