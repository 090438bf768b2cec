"""The folds over the training rows: as many as asked for, or as the data can fill."""

import numpy as np

from foldwise.analysis.checks.data import rare_class
from foldwise.core.finding import Finding
from foldwise.errors import InputError
from foldwise.table.options import Options
from foldwise.table.parsing.cells import Rows
from foldwise.table.splitting.scheme import Scheme
from foldwise.table.splitting.test_set import Fold, dealt_folds, forward_folds
from foldwise.table.target import Target


def make_folds(
    scheme: Scheme, target: Target, train: Rows, options: Options
) -> tuple[list[Fold], list[Finding]]:
    """Return folds, as positions in `train`, on each of which a score is defined."""
    strata, units = target.strata[train], scheme.units[train]
    is_mid_sized = 200 <= len(train) <= 2000 and scheme.column is None
    wanted = options.folds or (10 if is_mid_sized else 5)
    most = min(wanted, len(train) // 2, len(np.unique(units)))
    if target.classes and scheme.column is None:
        most = min(most, int(np.bincount(strata).min()))
    for count in range(most, 1, -1):
        if scheme.moments is None:
            folds = dealt_folds(strata, units, count, options.seed)
        else:
            folds = forward_folds(scheme.moments[train], count)
        if len(folds) > 1 and all(_can_score(target, train[a], train[b]) for a, b in folds):
            if not _can_score(target, train, np.flatnonzero(scheme.sealed)):
                break
            return folds, _fewer_folds(len(folds), wanted, target, train)
    remedy = f"Choose another column, or pass --{scheme.name} none" if scheme.column else "Add rows"
    basis = f"Split by {scheme.column!r}, the rows" if scheme.column else "The distinct rows"
    raise InputError(
        f"{basis} cannot fill a test set and two folds that each hold "
        f"{'more than one class' if target.classes else 'two rows'}. {remedy}."
    )


def _can_score(target: Target, train: Rows, test: Rows) -> bool:
    if target.classes is None:
        return min(len(train), len(test)) >= 2
    learnt, tested = (np.count_nonzero(np.bincount(target.values[r])) for r in (train, test))
    return bool(learnt >= 2 and tested >= (2 if len(target.classes) == 2 else 1))


def _fewer_folds(count: int, wanted: int, target: Target, train: Rows) -> list[Finding]:
    if count == wanted:
        return []
    message = f"Using {count} folds, not {wanted} (--folds), so that each can be scored."
    if target.classes and (rare := rare_class(target.labels(train), wanted)):
        return [Finding(rare.code, rare.severity, f"{rare.message} {message}")]
    return [Finding("fewer-folds", "note", message)]
