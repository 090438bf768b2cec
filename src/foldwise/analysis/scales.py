"""The values that a metric can take, and intervals that respect them."""

from math import inf, nan
from typing import NamedTuple

import numpy as np
from scipy import special

_SHARES = ("accuracy", "balanced_accuracy", "top_k_accuracy", "average_precision", "roc_auc")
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
        self, score: float, error: float, freedom: float, trials: float = inf
    ) -> tuple[float, float]:
        """Return a 95% interval from a standard error with so many degrees of freedom.

        Near a perfect score the error seen is too small whenever the score is too good, so the
        interval leans away from it. A share of `trials` is uncertain even if none went wrong.
        """
        if not freedom > 0:
            return nan, nan
        reach = error * float(special.stdtrit(freedom, 0.975))
        if self.best == inf:
            return score - reach, score + reach
        if self.worst == -inf:
            shortfall = self.best - score
            # Rows do not show that even a constant's loss varies with the sample it was fitted on.
            unseen = 1.96 / (np.sqrt(2) * trials)
            relative = np.hypot(reach / shortfall, unseen) if shortfall > 0 else 0
            factor = float(np.exp(min(relative, 50)))
            return self.best - shortfall * factor, self.best - shortfall / factor
        span = self.best - self.worst
        share = (score - self.worst) / span
        if reach > 1e-12 and 0 < share < 1:
            trials = share * (1 - share) * (1.96 * span / reach) ** 2
        if trials == inf:
            return score, score
        ends = special.betaincinv(share * trials + 0.5, (1 - share) * trials + 0.5, [0.025, 0.975])
        low, high = (self.worst + span * ends).tolist()
        return min(low, score), max(high, score)
