"""Which candidates equal the best, and which are not significantly worse."""

import numpy as np

from foldwise._typing import Floats, Mask
from foldwise.analysis.estimation.resampling import (
    SamplingError,
    error_from_folds,
    error_from_predictions,
    usable_predictions,
)
from foldwise.core.results.results import SearchResults


def tied_with(means: Floats, score: float) -> Mask:
    """Tell which means equal a score, up to the rounding of their sums."""
    return np.isclose(means, score, rtol=1e-9, atol=1e-12)


def paired_error(results: SearchResults) -> SamplingError:
    """Return the error by which finishers are compared: that of the folds, unless they are few."""
    finishers, seen = results.finishers, results.winners_folds
    if seen.sum() < 4 and (predictions := usable_predictions(results, finishers)):
        return error_from_predictions(predictions, results.cv, results.means[finishers])
    return error_from_folds(results.scores[finishers][:, seen], results.cv)


def on_plateau(means: Floats, error: SamplingError) -> Mask:
    """Tell which candidates a one-sided paired test at 5% does not put below the best.

    An erratic candidate passes any test, so the gap must also be within what two candidates as
    steady as the best could show.
    """
    best = int(means.argmax())
    own = error.standard_errors()[best]
    steady = error.critical_value() * np.sqrt(2) * own if own > 1e-12 else np.inf
    within = means[best] - means <= np.minimum(error.margins(best), steady)
    return np.asarray(within | tied_with(means, means[best]))
