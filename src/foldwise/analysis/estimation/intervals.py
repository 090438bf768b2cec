"""The values that a metric can take, and intervals that respect them."""

from math import inf, nan
from typing import NamedTuple

import numpy as np
from scipy import special

from foldwise.engine.problem import Array

_ENDS = (0.025, 0.975)
_SHARES = ("accuracy", "balanced_accuracy", "top_k_accuracy", "average_precision")
_AVERAGED_SHARES = ("f1", "fbeta", "precision", "recall", "jaccard", "roc_auc")


class Scale(NamedTuple):
    """A metric's worst and best value."""

    worst: float = -inf
    best: float = inf

    @classmethod
    def of(cls, metric: str, scores: "np.typing.ArrayLike") -> "Scale":
        """Return the scale that a metric's name implies, unless the scores contradict it."""
        scale = cls()
        if metric in _SHARES or any(f"{metric}_".startswith(f"{n}_") for n in _AVERAGED_SHARES):
            scale = cls(0.0, 1.0)
        elif metric == "matthews_corrcoef":
            scale = cls(-1.0, 1.0)
        elif metric in ("r2", "explained_variance") or metric.startswith("d2_"):
            scale = cls(best=1.0)
        elif metric.startswith("neg_"):
            scale = cls(best=0.0)
        values = np.asarray(scores)
        outside = (values < scale.worst - 1e-9) | (values > scale.best + 1e-9)
        return cls() if outside.any() else scale

    def clip(self, score: float) -> float:
        """Bring a score into range."""
        return float(np.clip(score, self.worst, self.best))

    def interval(
        self, score: float, error: float, freedom: float, trials: float = inf, mishap: float = 0.0
    ) -> tuple[float, float]:
        """Return a 95% interval from a standard error with so many degrees of freedom.

        Near a perfect score the error seen is too small whenever the score is too good, so the
        interval leans away from it. A share of `trials` is uncertain even if none went wrong,
        and so is a loss to which one wrong label would add `mishap`.
        """
        if not freedom > 0:
            return nan, nan
        reach = error * float(special.stdtrit(freedom, 0.975))
        if self.best == inf:
            return score - reach, score + reach
        if self.worst > -inf:
            span = self.best - self.worst
            near, far = span * _share_ends((self.best - score) / span, reach / span, trials)
        else:
            near, far = _loss_ends(self.best - score, reach, trials, mishap)
        return min(float(self.best - far), score), max(float(self.best - near), score)


def _share_ends(lost: float, reach: float, trials: float) -> Array:
    """Return Jeffreys' interval, which adds half a failure and half a success to those seen."""
    seen, error = trials, reach / 1.96
    if error > 1e-12 and 0 < lost < 1:
        seen = lost * (1 - lost) / error**2
    elif error > 1e-12:  # the correction has pushed the score to its bound
        seen = min(trials, 1 / error)
    if seen == inf:
        return np.full(2, lost)
    # One swapped pair in a small fold looks like few trials, but a further row weighs no more.
    half = 0.5 * (seen / trials if seen < trials < inf else 1)
    return np.asarray(special.betaincinv(lost * seen + half, (1 - lost) * seen + half, _ENDS))


def _loss_ends(loss: float, reach: float, trials: float, mishap: float) -> Array:
    if not loss + mishap > 0:
        return np.zeros(2)
    # Rows do not show that even a constant's loss varies with the sample it was fitted on.
    reach = np.hypot(reach, 1.96 * loss / (np.sqrt(2) * trials))
    if not mishap > 0:
        return np.asarray(loss * np.exp(np.array([-1, 1]) * min(reach / loss, 50)))
    mean, variance = loss + mishap / 2, (reach / 1.96) ** 2 + mishap**2 / 2
    return np.asarray(special.gammaincinv(mean**2 / variance, _ENDS) * variance / mean)
