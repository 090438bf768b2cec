"""The winner, refitted on all training rows and kept as a plain pickle."""

import pickle
import platform
import sys
from contextlib import nullcontext, suppress
from functools import partial
from hashlib import sha256
from importlib.metadata import version
from typing import cast

import numpy as np
from sklearn import calibration, ensemble, svm
from sklearn.model_selection import PredefinedSplit
from sklearn.pipeline import Pipeline

from foldwise import __version__
from foldwise._output import replacing
from foldwise._typing import Json, Model
from foldwise.core.cv.groups import assign_folds
from foldwise.core.cv.plan import CVPlan
from foldwise.core.metrics.metric import Metric
from foldwise.engine.code.shipping import dumps, new_copy
from foldwise.engine.executors.thread import interruptibly
from foldwise.engine.fitting.early_stopping import stopping_parts
from foldwise.engine.fitting.refit import refit
from foldwise.errors import InputError
from foldwise.study.fitting import quiet_libraries, sparing_threads, weighting
from foldwise.study.storage import recipe
from foldwise.study.storage.folder import MODEL, Folder
from foldwise.study.storage.rows import StudyRows

_LIBRARIES = ("scikit-learn", "numpy", "scipy", "pandas")
_SOMETIMES = ("skrub", "lightgbm", "xgboost", "imblearn")


def versions(entry: Json) -> dict[str, str]:
    """Return the versions of what a search's winner runs on here."""
    found = {"foldwise": __version__, "Python": platform.python_version()}
    found |= {name: version(name) for name in _LIBRARIES}
    for name in _SOMETIMES:
        if f"'{name}." in str(entry["recipe"]):
            with suppress(ImportError):
                found[name] = (sys.modules.get(name) or __import__(name)).__version__
    return found


def load_winner(folder: Folder, key: str, entry: Json) -> Model | None:
    """Return the saved model, if it is this search's, whole, and made by today's libraries."""
    with folder.ledger() as ledger:
        saved = ledger.all("model")
    with suppress(OSError):
        content = (folder.path / MODEL).read_bytes()
        if _name(key, content, entry) in saved:
            with suppress(ImportError, AttributeError):  # a refit says what is missing
                return cast("Model | None", pickle.loads(content))
    return None


def save_winner(folder: Folder, key: str, entry: Json, model: Model, searches: int) -> None:
    """Keep a model, unless the study has had more than `searches` searches by now."""
    content = dumps(model, new_copy() if entry.get("copied") else None)
    with folder.ledger(write=True) as ledger:
        if len(ledger.all("search")) == searches:
            with replacing(folder.path / MODEL) as file:
                file.write_bytes(content)
            ledger.add("model", _name(key, content, entry), {"versions": versions(entry)})


def _name(key: str, content: bytes, entry: Json) -> str:
    key += " from a copy of its code" if entry.get("copied") else ""
    return sha256(repr((key, versions(entry))).encode() + content).hexdigest()


def refit_winner(entry: Json, rows: StudyRows) -> Model:
    """Build a search's winner from its recorded parameters, and fit it."""
    built_in = entry.get("catalogue", False)
    rows = rows.sample(entry.get("refit_rows", rows.design.train_rows))
    try:
        with quiet_libraries() if built_in else nullcontext():
            model = recipe.build(entry["recipe"])
            model = model if isinstance(model, Pipeline) else Pipeline([("model", model)])
            if built_in and rows.design.classes:
                model.set_params(model=_with_probabilities(model["model"], rows))
            with sparing_threads(rows.features) if built_in else nullcontext():
                params = weighting(model, rows, built_in)
                # It is refitted as it was searched, which may have been with its own cv as it is.
                follows = entry.get("inner_folds") or model in stopping_parts(
                    model, params, rows.cv
                )
                cv = rows.cv if follows else CVPlan.without_rows(None, 2)
                interruptibly(partial(refit, model, rows.X, rows.y, params, cv), model)
    except Exception as error:
        used = ", ".join(map(" ".join, entry["versions"].items()))
        raise InputError(
            f"The winner cannot be refitted: {type(error).__name__}: {error}. It was found with "
            f"{used}. Install what is missing, or search again."
        ) from error
    if built_in and isinstance(getattr(model[-1], "cv", None), PredefinedSplit):
        model[-1].cv = 3  # the split names training rows, and would not suit any others
    return cast(Model, model)


def _with_probabilities(model: Model, rows: StudyRows) -> Model:
    """Return a classifier that takes the original labels and gives probabilities."""
    if type(model).__module__.startswith("xgboost"):
        # XGBoost takes only numbered classes, and a vote of one does the numbering.
        return cast(Model, ensemble.VotingClassifier([("xgboost", model)], voting="soft"))
    if not isinstance(model, svm.SVC):
        return model
    # Neither method changes what the metric saw: a temperature keeps labels, a sigmoid ranks.
    ranked = Metric(rows.design.metric).is_ranking
    for units in (rows.units, np.arange(len(rows.units))):
        parts = assign_folds(rows.codes, units, 3, rows.design.seed)
        if all(set(rows.codes[parts != part]) == set(rows.codes) for part in range(3)):
            return cast(
                Model,
                calibration.CalibratedClassifierCV(
                    model,
                    method="sigmoid" if ranked else "temperature",
                    cv=PredefinedSplit(parts),
                    ensemble=False,
                ),
            )
    return cast(Model, model)
