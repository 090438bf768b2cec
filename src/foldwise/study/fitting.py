"""The conditions under which a study fits a model, or asks it for predictions."""

import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import pandas as pd

from foldwise._typing import Estimator, Params
from foldwise.engine.executors.thread import openmp_limit
from foldwise.engine.planning.pipelines import last_step
from foldwise.engine.store.database import StoreWarning
from foldwise.errors import InputError
from foldwise.study.models.catalogue import LARGE_CELLS
from foldwise.study.storage.rows import StudyRows


def weighting(estimator: Estimator, rows: StudyRows, built_in: bool) -> Params:
    """Return the fit parameters that bring the rows' weights to an estimator's last step."""
    if rows.weights is None:
        return {}
    prefix, _ = last_step(estimator)
    # With a mean of one, the weights' unit does not shift the catalogue's range of penalties.
    return {f"{prefix}sample_weight": rows.weights / (rows.weights.mean() if built_in else 1)}


@contextmanager
def quiet_libraries() -> Iterator[None]:
    """Hide warnings about settings that the user did not choose. Failures become a finding."""
    with warnings.catch_warnings(action="ignore"):
        warnings.filterwarnings("default", category=StoreWarning)
        yield


def sparing_threads(features: pd.DataFrame) -> AbstractContextManager[None]:
    """Keep OpenMP to one thread on a small table: on a busy machine, more cost a hundredfold."""
    return openmp_limit(1) if features.size < LARGE_CELLS else nullcontext()


@contextmanager
def predicting(features: pd.DataFrame, rows: str, remedy: str) -> Iterator[None]:
    """Ask a model about some rows, and put its refusal of them into words."""
    try:
        with quiet_libraries(), sparing_threads(features):
            yield
    except ValueError as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise InputError(f"The model cannot take {rows}: {cause}. {remedy}") from error
