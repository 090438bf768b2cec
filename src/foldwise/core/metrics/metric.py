"""A metric, and everything that follows from its name."""

from dataclasses import dataclass
from math import inf, log
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from foldwise._typing import Array, Indices

_CLASS_RATIOS = ("f1", "fbeta", "precision", "recall", "jaccard")
_SHARES = (*_CLASS_RATIOS, "accuracy", "balanced_accuracy", "top_k_accuracy")
_RANKINGS = ("roc_auc", "average_precision")
_REGRESSION_WORDS = ("r2", "error", "variance", "deviance")


class ScoreRange(NamedTuple):
    """A metric's worst and best value."""

    worst: float = -inf
    best: float = inf

    def clip(self, score: float) -> float:
        """Bring a score into the range."""
        return float(np.clip(score, self.worst, self.best))


@dataclass(frozen=True)
class Metric:
    """A metric under scikit-learn's name for its scorer, or ``"score"``. Greater is better.

    Its subclass `VectorizedMetric` also computes scores and influences from predictions.
    """

    name: str

    def __str__(self) -> str:
        return self.name

    def _is(self, *families: str) -> bool:
        """Tell whether it is one of these metrics, with any averaging."""
        return any(f"{self.name}_".startswith(f"{family}_") for family in families)

    def range(self, scores: ArrayLike = ()) -> ScoreRange:
        """Return the values that it can take, unless some scores contradict its name."""
        known = ScoreRange()
        if self._is(*_SHARES, *_RANKINGS):
            known = ScoreRange(0.0, 1.0)
        elif self._is("matthews_corrcoef"):
            known = ScoreRange(-1.0, 1.0)
        elif self._is("r2", "explained_variance", "d2"):
            known = ScoreRange(best=1.0)
        elif self._is("neg"):
            known = ScoreRange(best=0.0)
        values = np.asarray(scores)
        outside = (values < known.worst - 1e-9) | (values > known.best + 1e-9)
        return ScoreRange() if outside.any() else known

    @property
    def fixed_baseline(self) -> float | None:
        """What the best constant prediction scores whatever the data, if that is so."""
        if self._is("roc_auc"):
            return 0.5
        return 0.0 if self._is("r2", "explained_variance", "matthews_corrcoef") else None

    def chance(self, n_classes: int) -> float | None:
        """Return the score of treating all classes as equally likely, where it is known."""
        share = 1 / n_classes
        known = {"accuracy": share, "balanced_accuracy": share, "neg_log_loss": log(share)}
        return known.get(self.name)

    @property
    def is_for_regression(self) -> bool:
        """Whether it scores numbers rather than classes."""
        return any(word in self.name for word in _REGRESSION_WORDS)

    @property
    def is_ranking(self) -> bool:
        """Whether it reads only the order of the predictions."""
        return self._is(*_RANKINGS)

    @property
    def is_share_of_rows(self) -> bool:
        """Whether it counts the rows that were right, so that its error is binomial."""
        return self.name == "accuracy"

    @property
    def is_log_loss(self) -> bool:
        """Whether it is the mean log likelihood of the true classes."""
        return self.name == "neg_log_loss"

    @property
    def is_ratio(self) -> bool:
        """Whether it divides by a statistic of the rows, so that a small fold biases it."""
        return self._is(*_CLASS_RATIOS, "r2", "balanced_accuracy", "matthews_corrcoef")

    @property
    def needs_positive_class(self) -> bool:
        """Whether it scores one of two classes."""
        return self.name in (*_CLASS_RATIOS, "average_precision")

    @property
    def needs_two_classes(self) -> bool:
        """Whether it is undefined for more."""
        return self.needs_positive_class or self.name == "roc_auc" or "likelihood" in self.name

    @property
    def rewards_majority(self) -> bool:
        """Whether always predicting the largest class scores well."""
        by_size = self.name.endswith(("_micro", "_weighted"))
        return self._is("accuracy") or (by_size and self._is(*_CLASS_RATIOS))

    @property
    def rewards_class_weights(self) -> bool:
        """Whether balancing the classes in the fit can raise it."""
        return self._is("balanced_accuracy", "f1", "recall", "jaccard", "matthews_corrcoef")

    def denominator(
        self, classes: Array | None, units: Indices, positive: int | None = None
    ) -> tuple[float, float]:
        """Count the independent units behind a score, and behind its error.

        Both are fewer than all where a rare class decides; the second is otherwise infinite.

        Parameters
        ----------
        classes : ndarray of shape (n_rows,), or None
            Each row's class as a number.
        units : ndarray of shape (n_rows,)
            Each row's group, or the row itself.
        positive : int, optional
            The positive class; by default, the rarest.
        """
        n_units = len(np.unique(units))
        if classes is None or self.rewards_majority or self.range().worst == -inf:
            return n_units, inf
        of_one = self.name in _CLASS_RATIOS
        labels = [positive] if of_one and positive is not None else np.unique(classes)
        counts = np.array([max(1, len(np.unique(units[classes == k]))) for k in labels], float)
        counts = counts.min(keepdims=True) if of_one else counts
        harmonic = min(n_units, float(len(counts) ** 2 / (1 / counts).sum()))
        return harmonic, float((1 / counts).sum() ** 2 / (1 / counts**3).sum())  # Satterthwaite's
