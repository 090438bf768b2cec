"""The folds over the training rows: as many as asked for, or as the data can fill."""

import numpy as np

from foldwise._typing import Indices, Split, Splitter
from foldwise.analysis.checks.data import rare_class
from foldwise.core.cv.splitters import GroupTimeSeriesSplit, RepeatedGroupKFold
from foldwise.core.finding import Finding
from foldwise.errors import InputError
from foldwise.table.options import Options
from foldwise.table.splitting.scheme import Scheme
from foldwise.table.target import Target


def make_folds(
    scheme: Scheme, target: Target, train: Indices, options: Options
) -> tuple[list[Split], list[Finding]]:
    """Return folds, as positions in `train`, on each of which a score is defined."""
    strata, units = target.strata[train], scheme.groups[train]
    is_mid_sized = 200 <= len(train) <= 2000 and scheme.column is None
    wanted = options.folds or (10 if is_mid_sized else 5)
    most = min(wanted, len(train) // 2, len(np.unique(units)) - (scheme.times is not None))
    if target.classes and scheme.column is None:
        most = min(most, int(np.bincount(strata).min()))
    for count in range(most, 1, -1):
        cv: Splitter = GroupTimeSeriesSplit(count)
        if scheme.times is None:
            cv = RepeatedGroupKFold(count, n_repeats=1, random_state=options.seed, stratify=True)
        folds = list(cv.split(train, strata, units))
        if all(_can_score(target, train[a], train[b]) for a, b in folds):
            if not _can_score(target, train, np.flatnonzero(scheme.sealed)):
                break
            return folds, _fewer_folds(len(folds), wanted, target, train)
    remedy = f"Choose another column, or pass --{scheme.name} none" if scheme.column else "Add rows"
    basis = f"Split by {scheme.column!r}, the rows" if scheme.column else "The distinct rows"
    raise InputError(
        f"{basis} cannot fill a test set and two folds that each hold "
        f"{'more than one class' if target.classes else 'two rows'}. {remedy}."
    )


def _can_score(target: Target, train: Indices, test: Indices) -> bool:
    if target.classes is None:
        return min(len(train), len(test)) >= 2
    learnt, tested = (np.count_nonzero(np.bincount(target.values[r])) for r in (train, test))
    return bool(learnt >= 2 and tested >= (2 if len(target.classes) == 2 else 1))


def _fewer_folds(count: int, wanted: int, target: Target, train: Indices) -> list[Finding]:
    if count == wanted:
        return []
    message = f"Using {count} folds, not {wanted} (--folds), so that each can be scored."
    if target.classes and (rare := rare_class(target.labels(train), wanted)):
        return [Finding(rare.code, rare.severity, f"{rare.message} {message}")]
    return [Finding("fewer-folds", "note", message)]
