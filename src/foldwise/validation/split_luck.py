"""How much a hold-out score depends on the seed of its split."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING

from sklearn.model_selection import GroupShuffleSplit, ShuffleSplit, StratifiedShuffleSplit

from foldwise._typing import Estimator, Floats, Progress, Samples, Scoring, StorePath
from foldwise.analysis.wording import Readable, TextTable, mean_and_std, number
from foldwise.engine.problem import EngineOptions
from foldwise.errors import InputError
from foldwise.search.docs import documented
from foldwise.validation.outer import OuterFolds, assess

if TYPE_CHECKING:
    from distributed import Client


@dataclass(frozen=True, repr=False)
class SplitLuck(Readable):
    """The result of `split_luck`. Print it.

    Attributes
    ----------
    seeds : list of int
    scores : ndarray of shape (seeds,)
    mean, std : float
    metric : str
    """

    seeds: list[int]
    scores: Floats
    mean: float
    std: float
    metric: str

    def blocks(self) -> list[str | TextTable]:
        """Return the spread, in a sentence."""
        worst, best = (
            f"{number(self.scores[i])} (seed {self.seeds[i]})"
            for i in (self.scores.argmin(), self.scores.argmax())
        )
        return [
            f"Over {len(self.seeds):,} random splits the same model scores from {worst} to {best}: "
            f"{mean_and_std(self.mean, self.std)} ({self.metric}, mean ± standard deviation)."
        ]


@documented
def split_luck(
    estimator: Estimator,
    X: Samples,
    y: Samples | None = None,
    *,
    seeds: int | Iterable[int] = 10,
    test_size: float = 0.25,
    stratify: bool = False,
    groups: Samples | None = None,
    scoring: Scoring = None,
    n_jobs: int | None = None,
    share: bool = True,
    store: StorePath = None,
    fit_timeout: float | None = None,
    client: "Client | None" = None,
    progress: Progress = "auto",
) -> SplitLuck:
    """Score an estimator on the hold-out split of each seed.

    Parameters
    ----------
    estimator : estimator or search
    X, y : array-like
    seeds : int or iterable of int, default=10
        Each gives the split of ``train_test_split(random_state=seed)``. A number counts from 0.
    test_size : float or int, default=0.25
    stratify : bool, default=False
        Keep the classes' shares. It cannot be combined with `groups`.
    groups : array-like, optional
        Hold out whole groups.
    scoring : str or scorer, optional
    n_jobs : int, optional

    Returns
    -------
    SplitLuck
    """
    chosen = list(seeds if isinstance(seeds, Iterable) else range(seeds))
    if not chosen or not all(isinstance(seed, Integral) for seed in chosen):
        raise InputError(f"seeds must be a count or whole numbers, as range(10); got {seeds!r}.")
    if not isinstance(stratify, bool) or (stratify and groups is not None):
        raise InputError("stratify must be True or False, and False when groups are given.")
    kind = StratifiedShuffleSplit if stratify else ShuffleSplit
    splitters = [
        (kind if groups is None else GroupShuffleSplit)(1, test_size=test_size, random_state=seed)
        for seed in chosen
    ]
    splits = [next(splitter.split(X, y, groups)) for splitter in splitters]
    options = EngineOptions(n_jobs, share, store, fit_timeout, client, progress)
    outer = OuterFolds.draw([estimator], (X, y, groups), splits, {}, store)
    result = assess(estimator, outer, scoring, options, own_folds=True)
    mean, std = float(result.scores.mean()), float(result.scores.std())
    return SplitLuck(list(map(int, chosen)), result.scores, mean, std, result.metric.name)
