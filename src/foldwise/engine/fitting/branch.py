"""A fold's rows on their way down the tree, and keeping them for folds that come again."""

import sys
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from foldwise import _sklearn
from foldwise._typing import Array, Model, Params, Samples
from foldwise.core.cv.folds import Fold
from foldwise.engine.copies import copy_rows, own_copy, same_rows
from foldwise.engine.planning.steps import Step
from foldwise.engine.problem import Problem
from foldwise.engine.scoring.rows import take
from foldwise.shortcuts import MEMORY_LIMIT


@dataclass
class Branch:
    """The rows after some steps, and each candidate's share of the time spent so far."""

    X: Samples
    queries: list[Samples]
    y: Samples | None = None
    fit_params: Params = field(default_factory=dict)
    depth: int = 0
    fit_time: float = 0.0
    score_time: float = 0.0
    memo: dict[Hashable, Any] = field(default_factory=dict)
    resampled: bool = False
    # The error of a step that was fitted but could not transform the queries.
    broken: Exception | None = None
    # For scorers that need the whole estimator: the fitted steps. Queries then stay raw.
    fitted: tuple[Model, ...] = ()
    # Names these rows in the cache, or None if they do not belong there.
    key: Hashable = None
    relabelled: bool = False

    @classmethod
    def root(
        cls,
        problem: Problem,
        fold: Fold,
        train: Array,
        pairwise: Model | None,
        cache: "BranchCache",
    ) -> "Branch":
        """Slice a fold. `pairwise` is an estimator that takes a precomputed matrix, or None."""
        sides = [rows for rows in (train, fold.test, fold.second_test) if rows is not None]
        key = None
        if problem.revisits_folds:
            key = (pairwise is None, *(each.tobytes() for each in sides))
        if not (root := cache.branches.get(key)):
            X, *tests = (
                take(problem.X, rows)
                if pairwise is None
                else _sklearn.take_split(pairwise, problem.X, None, rows, train)[0]
                for rows in sides
            )
            root = cache.add(key, cls(X, [*tests, X] if problem.train_scores else tests))
        return replace(root, relabelled=fold.relabel is not None)

    def then(self, X: Samples, queries: list[Samples], seconds: float) -> "Branch":
        """Return the branch one step further down."""
        changes = {"depth": self.depth + 1, "fit_time": self.fit_time + seconds}
        return replace(self, X=X, queries=queries, memo={}, key=None, **changes)  # type: ignore[arg-type]

    def lent_to(self, step: Step) -> "Branch":
        """Return the branch as a step may have it: with copies of whatever it might write into."""
        X, y = copy_rows(self.X, step.read_only), copy_rows(self.y, step.read_only)
        queries = [
            X if rows is self.X else copy_rows(rows, step.read_only) for rows in self.queries
        ]
        params = own_copy(self.fit_params, step.read_only)
        return replace(self, X=X, y=y, queries=queries, fit_params=params, memo={})

    def is_unchanged_copy_of(self, other: "Branch") -> bool:
        """Tell whether a lent branch still equals the one that it came from."""
        return same_rows(*([b.X, b.y, b.queries, b.fit_params] for b in (self, other)))


class BranchCache:
    """Branches of folds that will come again, until `MEMORY_LIMIT` is reached."""

    def __init__(self) -> None:
        self.branches: dict[Hashable, Branch] = {}
        self._bytes = 0

    def get(self, parent: Branch, step: Step) -> Branch | None:
        """Return a step's output on a branch, if it was kept."""
        known = self.branches.get(_key(parent, step))
        if known is None:
            return None
        y = parent.y if parent.relabelled or known.relabelled else known.y
        times = {"fit_time": parent.fit_time, "score_time": parent.score_time}
        return replace(known, y=y, relabelled=parent.relabelled, **times)  # type: ignore[arg-type]

    def keep(self, parent: Branch, step: Step, branch: Branch) -> Branch:
        """Keep a step's output if there is room, and return it."""
        return self.add(_key(parent, step), branch)

    def add(self, key: Hashable, branch: Branch) -> Branch:
        """Keep a branch under a key if there is room, and return it."""
        if key is not None:
            size = sum(map(_size, [branch.X, *branch.queries]))
            # Half the limit is left for what shortcuts note in the branches' memos.
            if self._bytes + size + self._memo_bytes() <= MEMORY_LIMIT // 2:
                self._bytes += size
                self.branches[key], branch.key = branch, key
        return branch

    def _memo_bytes(self) -> int:
        return sum(_size(list(branch.memo.values())) for branch in self.branches.values())

    def trim(self) -> None:
        """Drop the memos if they have outgrown the limit."""
        if self._bytes + self._memo_bytes() > MEMORY_LIMIT // 2:
            for branch in self.branches.values():
                branch.memo.clear()


def _key(parent: Branch, step: Step) -> Hashable:
    reads_target = step.shortcut is None or step.shortcut.reads_target
    if parent.key is None or (parent.relabelled and reads_target):
        return None
    return parent.key, step.key


def _size(rows: object) -> int:
    if isinstance(rows, list | tuple):
        return sum(map(_size, rows))
    if hasattr(rows, "indices") and hasattr(rows, "data"):
        return int(2 * rows.data.nbytes)
    if hasattr(rows, "nbytes"):
        return int(rows.nbytes)
    return 8 * int(np.prod(rows.shape)) if hasattr(rows, "shape") else sys.getsizeof(rows)
