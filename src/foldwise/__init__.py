"""Fast, honest model selection for scikit-learn."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from foldwise.analysis.simplicity import simplest as simplest
    from foldwise.analysis.verdict import Verdict as Verdict
    from foldwise.core.cv.splitters import GroupTimeSeriesSplit as GroupTimeSeriesSplit
    from foldwise.core.cv.splitters import RepeatedGroupKFold as RepeatedGroupKFold
    from foldwise.errors import InputError as InputError
    from foldwise.reporting.page.page import report as report
    from foldwise.search.bayes import BayesSearchCV as BayesSearchCV
    from foldwise.search.grid import GridSearchCV as GridSearchCV
    from foldwise.search.grid import RandomizedSearchCV as RandomizedSearchCV
    from foldwise.search.halving import HalvingGridSearchCV as HalvingGridSearchCV
    from foldwise.search.halving import HalvingRandomSearchCV as HalvingRandomSearchCV
    from foldwise.search.verdict import verdict as verdict
    from foldwise.study.study import Study as Study
    from foldwise.validation.compare import compare as compare
    from foldwise.validation.cross_validation import cross_val_predict as cross_val_predict
    from foldwise.validation.cross_validation import cross_val_score as cross_val_score
    from foldwise.validation.cross_validation import cross_validate as cross_validate
    from foldwise.validation.curves import learning_curve as learning_curve
    from foldwise.validation.curves import validation_curve as validation_curve
    from foldwise.validation.nested import nested_cv as nested_cv
    from foldwise.validation.permutation import permutation_test_score as permutation_test_score
    from foldwise.validation.split_luck import split_luck as split_luck

__version__ = "0.2.0"

# Names load on first use, so that the command line starts without scikit-learn.
_HOMES = {
    "GridSearchCV": "search.grid",
    "RandomizedSearchCV": "search.grid",
    "HalvingGridSearchCV": "search.halving",
    "HalvingRandomSearchCV": "search.halving",
    "BayesSearchCV": "search.bayes",
    "nested_cv": "validation.nested",
    "compare": "validation.compare",
    "split_luck": "validation.split_luck",
    "verdict": "search.verdict",
    "Verdict": "analysis.verdict",
    "simplest": "analysis.simplicity",
    "cross_validate": "validation.cross_validation",
    "cross_val_score": "validation.cross_validation",
    "cross_val_predict": "validation.cross_validation",
    "validation_curve": "validation.curves",
    "learning_curve": "validation.curves",
    "permutation_test_score": "validation.permutation",
    "report": "reporting.page.page",
    "Study": "study.study",
    "RepeatedGroupKFold": "core.cv.splitters",
    "GroupTimeSeriesSplit": "core.cv.splitters",
    "InputError": "errors",
}
_MODULES = ("plot", "shortcuts", "testing")
# Names that end so are scikit-learn's own, passed on so that a whole import line can move.
_SPLITTING = (
    "KFold",
    "Split",
    "Out",
    "train_test_split",
    "check_cv",
    "ParameterGrid",
    "ParameterSampler",
)

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"foldwise.{_HOMES[name]}"), name)
    if name in _MODULES:
        return import_module(f"foldwise.{name}")
    if name.endswith(_SPLITTING):
        return getattr(import_module("sklearn.model_selection"), name)
    raise AttributeError(f"module 'foldwise' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*_HOMES, *_MODULES]
