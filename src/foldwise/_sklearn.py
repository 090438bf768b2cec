"""Every private scikit-learn name that foldwise uses, and every version difference."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from sklearn.base import _fit_context as fit_context
from sklearn.callback import AutoPropagatedCallback
from sklearn.metrics._scorer import _MultimetricScorer as MultimetricScorer
from sklearn.metrics._scorer import _PassthroughScorer, _Scorer
from sklearn.model_selection._search import BaseSearchCV
from sklearn.model_selection._search import _yield_masked_array_for_each_param as param_columns
from sklearn.model_selection._search_successive_halving import (
    HalvingGridSearchCV,
    HalvingRandomSearchCV,
)
from sklearn.model_selection._split import GroupsConsumerMixin
from sklearn.model_selection._validation import (
    _check_groups_routing_disabled as check_groups_routing_disabled,
)
from sklearn.model_selection._validation import _check_is_permutation as is_permutation
from sklearn.model_selection._validation import _enforce_prediction_order as order_predictions
from sklearn.model_selection._validation import _score as apply_scorer
from sklearn.model_selection._validation import _shuffle as shuffle_within_groups
from sklearn.model_selection._validation import _translate_train_sizes as absolute_train_sizes
from sklearn.utils import _safe_indexing as take_rows
from sklearn.utils._array_api import get_namespace, get_namespace_and_device, move_to
from sklearn.utils._metadata_requests import _routing_enabled as routing_enabled
from sklearn.utils._openmp_helpers import _openmp_effective_n_threads as openmp_threads
from sklearn.utils._param_validation import (
    InvalidParameterError,
    validate_parameter_constraints,
    validate_params,
)
from sklearn.utils.metaestimators import _safe_split as take_split
from sklearn.utils.parallel import _get_threadpool_controller as thread_pools
from sklearn.utils.validation import _check_method_params as take_params
from sklearn.utils.validation import _check_sample_weight as check_sample_weight
from sklearn.utils.validation import _num_samples as count_rows

__all__ = [
    "BaseSearchCV",
    "GroupsConsumerMixin",
    "HalvingGridSearchCV",
    "HalvingRandomSearchCV",
    "MultimetricScorer",
    "absolute_train_sizes",
    "apply_scorer",
    "check_groups_routing_disabled",
    "check_sample_weight",
    "count_rows",
    "fit_context",
    "get_namespace",
    "get_namespace_and_device",
    "is_permutation",
    "move_to",
    "openmp_threads",
    "order_predictions",
    "param_columns",
    "routing_enabled",
    "shuffle_within_groups",
    "take_params",
    "take_rows",
    "take_split",
    "thread_pools",
]

F = TypeVar("F")

# Estimators

CARRIED_BY_CLONE = ("_metadata_request", "_sklearn_output_config", "_skl_callbacks")


def callbacks(estimator: Any) -> list[Any]:
    """Return the callbacks set on an estimator."""
    return list(getattr(estimator, "_skl_callbacks", ()))


def has_output_config(estimator: Any) -> bool:
    """Tell whether ``set_output`` asked the estimator for data frames."""
    config = getattr(estimator, "_sklearn_output_config", {})
    return bool(config.get("transform", "default") != "default")


def accepts(kind: type, name: str, value: Any) -> bool:
    """Tell whether a value meets the constraints that an estimator class declares."""
    try:
        validate_parameter_constraints(
            getattr(kind, "_parameter_constraints", {}), {name: value}, ""
        )
    except InvalidParameterError:
        return False
    return True


def validated_like(original: Any) -> Callable[[F], F]:
    """Check a function's arguments against the constraints of scikit-learn's own."""
    constraints = original._skl_parameter_constraints
    return validate_params(constraints, prefer_skip_nested_validation=False)  # type: ignore[no-any-return]


# Pipelines


def route_to_steps(pipeline: Any, method: str, params: Mapping[str, Any]) -> Any:
    """Validate a pipeline and return ``{step: {method: params}}``, as its fit would."""
    pipeline._validate_steps()
    return pipeline._check_method_params(method=method, props=params) if params else {}


# Scorers


def scorers_by_name(scorer: Any) -> dict[str, Any]:
    """Return the scorers inside a multi-metric scorer, or a single one as ``"score"``."""
    return dict(scorer._scorers) if isinstance(scorer, MultimetricScorer) else {"score": scorer}


def is_default_scorer(scorer: Any) -> bool:
    """Tell whether a scorer calls the estimator's own ``score``."""
    return type(scorer) is _PassthroughScorer


def scorer_parts(scorer: Any) -> tuple[Any, dict[str, Any], int, tuple[str, ...]] | None:
    """Return the function, arguments, sign and response methods of a ``make_scorer`` scorer."""
    if type(scorer) is not _Scorer:
        return None
    methods = scorer._response_method
    methods = (methods,) if isinstance(methods, str) else tuple(methods)
    return scorer._score_func, scorer._kwargs, scorer._sign, methods


# Callbacks


def propagates_callbacks(search: Any) -> bool:
    """Tell whether a search's callbacks expect to see inside every fit."""
    return any(
        isinstance(callback, AutoPropagatedCallback) and callback.max_propagation_depth != 0
        for callback in callbacks(search)
    )


def callback_metadata(routed: Any, params: Mapping[str, Any]) -> tuple[Any, Any]:
    """Return the metadata for the begin and the end of a task. 1.10 routes it; 1.9 does not."""
    if "callback" in routed:
        return routed.callback.on_fit_task_begin, routed.callback.on_fit_task_end
    weights = params.get("sample_weight")
    metadata = None if weights is None else {"sample_weight": weights}
    return metadata, metadata
