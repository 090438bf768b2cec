"""Which candidates equal the winner, and which cannot be told from it."""

import numpy as np

from foldwise.analysis.estimation.resampling import SamplingError
from foldwise.engine.problem import Array


def tied_with(means: Array, score: float) -> Array:
    """Tell which means equal a score, up to the rounding of their sums."""
    return np.isclose(means, score, rtol=1e-9, atol=1e-12)


def on_plateau(means: Array, noise: SamplingError, best: int) -> Array:
    """Tell which candidates a one-sided paired test at 5% does not put below the best.

    An erratic candidate passes any test, so the gap must also be within what two candidates as
    steady as the best could show.
    """
    gaps, own = means[best] - means, noise.errors()[best]
    steady = noise.critical() * np.sqrt(2) * own if own > 1e-12 else np.inf
    return (gaps <= np.minimum(noise.margins(best), steady)) | tied_with(means, means[best])  # type: ignore[no-any-return]
