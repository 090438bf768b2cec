"""Fit a winner on all the rows, as its folds were fitted."""

import numpy as np

from foldwise import _sklearn
from foldwise._identity import is_library_code
from foldwise._typing import Model, Params, Samples
from foldwise.core.cv.plan import CVPlan
from foldwise.engine.copies import copy_rows, may_write
from foldwise.engine.fitting.early_stopping import fit_with_stopping, stopping_parts
from foldwise.engine.fitting.own_cv import inner_folds


def refit(model: Model, X: Samples, y: Samples | None, params: Params, cv: CVPlan) -> None:
    """Fit a model. Its early stopping and its own ``cv`` keep to the plan's groups and time."""
    if not is_library_code(model) or may_write(model):  # the rows are the user's own
        X, y = copy_rows(X), copy_rows(y)
        params = {k: copy_rows(v) if hasattr(v, "shape") else v for k, v in params.items()}
    if y is not None and stopping_parts(model, params, cv):
        fit_with_stopping(model, X, y, params, cv)
        return
    with inner_folds(model, cv, np.arange(_sklearn.count_rows(X))):
        model.fit(*((X,) if y is None else (X, y)), **params)
