"""Fast, honest model selection for scikit-learn."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from foldwise.analysis.simplicity import simplest as simplest
    from foldwise.analysis.verdict import Verdict as Verdict
    from foldwise.reporting.page import report as report
    from foldwise.search.bayes import BayesSearchCV as BayesSearchCV
    from foldwise.search.curves import learning_curve as learning_curve
    from foldwise.search.curves import validation_curve as validation_curve
    from foldwise.search.grid import GridSearchCV as GridSearchCV
    from foldwise.search.grid import RandomizedSearchCV as RandomizedSearchCV
    from foldwise.search.halving import HalvingGridSearchCV as HalvingGridSearchCV
    from foldwise.search.halving import HalvingRandomSearchCV as HalvingRandomSearchCV
    from foldwise.search.luck import split_luck as split_luck
    from foldwise.search.nested import compare as compare
    from foldwise.search.nested import nested_cv as nested_cv
    from foldwise.search.permutation import permutation_test_score as permutation_test_score
    from foldwise.search.validation import cross_val_predict as cross_val_predict
    from foldwise.search.validation import cross_val_score as cross_val_score
    from foldwise.search.validation import cross_validate as cross_validate
    from foldwise.search.verdict import verdict as verdict
    from foldwise.study.study import Study as Study

__version__ = "0.2.0"

# Names load on first use, so that the command line starts without scikit-learn.
_HOMES = {
    "GridSearchCV": "search.grid",
    "RandomizedSearchCV": "search.grid",
    "HalvingGridSearchCV": "search.halving",
    "HalvingRandomSearchCV": "search.halving",
    "BayesSearchCV": "search.bayes",
    "nested_cv": "search.nested",
    "compare": "search.nested",
    "split_luck": "search.luck",
    "verdict": "search.verdict",
    "Verdict": "analysis.verdict",
    "simplest": "analysis.simplicity",
    "cross_validate": "search.validation",
    "cross_val_score": "search.validation",
    "cross_val_predict": "search.validation",
    "validation_curve": "search.curves",
    "learning_curve": "search.curves",
    "permutation_test_score": "search.permutation",
    "report": "reporting.page",
    "Study": "study.study",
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
