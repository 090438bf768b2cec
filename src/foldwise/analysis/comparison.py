"""Models scored on the same folds, compared in pairs."""

from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import special

from foldwise._typing import Array, Interval
from foldwise.analysis.estimation.intervals import mean_intervals
from foldwise.analysis.estimation.resampling import SamplingError
from foldwise.analysis.wording import (
    KNOWN_GROUPS,
    Readable,
    TextTable,
    beside_constant,
    mean_and_std,
    number,
    span,
)
from foldwise.core.metrics.metric import Metric


class Difference(NamedTuple):
    """One model's mean score less another's.

    The interval (Bonferroni) and the p-value (Holm) allow for all the pairs compared.
    """

    first: str
    second: str
    mean: float
    interval: Interval
    p_value: float


@dataclass(frozen=True, repr=False)
class Comparison(Readable):
    """The result of `compare`. Print it.

    Attributes
    ----------
    metric : str
    names : list of str
        From the highest mean to the lowest.
    scores, means, stds, intervals : dict
        By name: the fold scores, their mean and standard deviation, and a 95% interval.
    differences : list of Difference
        Every pair, the higher mean first.
    best : str
        The model with the highest mean; of equal means, the steadier.
    tied : list of str
        `best`, and the models that are not shown to be worse.
    choice : str
        The steadiest model within half a standard error of `best`.
    baseline : float or None
        The score of the best constant prediction, if it is known.
    known_groups : bool
        Whether the folds divide the groups, so that the scores hold for known groups only.
    """

    metric: str
    names: list[str]
    scores: dict[str, Array]
    means: dict[str, float]
    stds: dict[str, float]
    intervals: dict[str, Interval]
    differences: list[Difference]
    best: str
    tied: list[str]
    choice: str
    baseline: float | None = None
    known_groups: bool = False

    def blocks(self) -> list[str | TextTable]:
        """Return the conclusion, the models and the pairs."""
        others = ", ".join(str(name) for name in self.tied if name != self.best)
        doubt = f"but not significantly better than {others}"
        lead = (
            f"{self.best} scores highest, {self._score(self.best)} ({self.metric}, mean ± standard "
            f"deviation over {len(self.scores[self.best])} folds), "
            f"{doubt if others else 'and beats every other model'}."
        )
        if self.choice != self.best:
            lead += f" Choose {self.choice}: its mean is about as high, and it is steadier."
        elif others:
            lead += f" Choose {self.choice}, unless cost or simplicity favours another."
        lead += beside_constant(self.baseline, self.intervals[self.best])
        lead += f" {KNOWN_GROUPS}" * self.known_groups
        models = [[str(name), self._score(name), span(self.intervals[name])] for name in self.names]
        pairs = [
            [f"{d.first} - {d.second}", number(d.mean), span(d.interval), f"{d.p_value:.2g}"]
            for d in self.differences
        ]
        return [
            lead,
            [["model", "score", "95% interval"], *models],
            [["pair", "difference", "95% interval", "p"], *pairs],
        ]

    def _score(self, name: str) -> str:
        return mean_and_std(self.means[name], self.stds[name])


def compare_scores(
    names: list[str], scores: Array, error: SamplingError, metric: Metric
) -> Comparison:
    """Compare models from their (models, folds) scores and the sampling error of their means."""
    means, stds = scores.mean(axis=1), scores.std(axis=1)
    order = np.lexsort((stds, -means.round(12))).tolist()
    pairs, best = list(combinations(order, 2)), order[0]
    gaps = np.array([means[i] - means[j] for i, j in pairs]).round(15)
    errors = np.array([error.standard_errors(i)[j] for i, j in pairs])
    with np.errstate(all="ignore"):
        statistics = np.where(np.abs(gaps) > 1e-12, np.abs(gaps) / errors, 0)
    p_values = _holm(2 * special.stdtr(error.degrees_of_freedom, -statistics))
    half_widths = errors * special.stdtrit(error.degrees_of_freedom, 1 - 0.025 / len(pairs))
    differences = [
        Difference(names[i], names[j], gap, (gap - half_width, gap + half_width), p)
        for (i, j), (gap, half_width, p) in zip(
            pairs, np.column_stack([gaps, half_widths, p_values]).tolist(), strict=True
        )
    ]
    unbeaten = [d.second for d in differences[: len(names) - 1] if not d.p_value < 0.05]
    close = [
        i for i in order if means[best] - means[i] <= error.standard_errors(best)[i] / 2 + 1e-12
    ]
    return Comparison(
        metric.name,
        [names[i] for i in order],
        dict(zip(names, scores, strict=True)),
        dict(zip(names, means.tolist(), strict=True)),
        dict(zip(names, stds.tolist(), strict=True)),
        dict(zip(names, mean_intervals(metric, scores, error), strict=True)),
        differences,
        names[best],
        [names[best], *unbeaten],
        names[min(close, key=lambda i: round(float(stds[i]), 12))],
    )


def _holm(p_values: Array) -> Array:
    order = p_values.argsort()
    adjusted = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.asarray(adjusted.clip(max=1)[order.argsort()])
