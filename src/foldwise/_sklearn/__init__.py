"""Every private name that foldwise imports from scikit-learn, and every version difference.

Here are those that searching and scoring need. `internals` has those inside single models.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import DTypeLike
from sklearn.base import _fit_context as fit_context
from sklearn.metrics._regression import _check_reg_targets_with_floating_dtype
from sklearn.metrics._scorer import _MultimetricScorer as MultimetricScorer
from sklearn.metrics._scorer import _PassthroughScorer, _Scorer
from sklearn.model_selection import _search_successive_halving as _halving
from sklearn.model_selection import _split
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
from sklearn.utils import Bunch
from sklearn.utils import _safe_indexing as take_rows
from sklearn.utils._array_api import get_namespace, get_namespace_and_device, move_to
from sklearn.utils._metadata_requests import _routing_enabled as routing_enabled
from sklearn.utils._openmp_helpers import _openmp_effective_n_threads as openmp_threads
from sklearn.utils._param_validation import (
    Interval,
    InvalidParameterError,
    validate_parameter_constraints,
    validate_params,
)
from sklearn.utils._pprint import _EstimatorPrettyPrinter as EstimatorPrinter
from sklearn.utils.metaestimators import _safe_split as take_split
from sklearn.utils.validation import _check_method_params as take_params
from sklearn.utils.validation import _check_sample_weight as check_sample_weight
from sklearn.utils.validation import _num_samples as count_rows

from foldwise._typing import (
    CV,
    CVResults,
    Estimator,
    Model,
    Params,
    RefitRule,
    Samples,
    Scorer,
    Splitter,
)

__all__ = [
    "BaseSearchCV",
    "EstimatorPrinter",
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
]

F = TypeVar("F")

# Estimators

CARRIED_BY_CLONE = ("_metadata_request", "_sklearn_output_config", "_skl_callbacks")


def callbacks(estimator: object) -> list[object]:
    """Return the callbacks set on an estimator."""
    return list(getattr(estimator, "_skl_callbacks", ()))


def has_output_config(estimator: object) -> bool:
    """Tell whether ``set_output`` asked the estimator for data frames."""
    config = getattr(estimator, "_sklearn_output_config", {})
    return bool(config.get("transform", "default") != "default")


def accepts(kind: type, name: str, value: object) -> bool:
    """Tell whether a value meets the constraints that an estimator class declares."""
    try:
        validate_parameter_constraints(
            getattr(kind, "_parameter_constraints", {}), {name: value}, ""
        )
    except InvalidParameterError:
        return False
    return True


def numeric_limits(
    estimator: object, name: str, value: object
) -> tuple[float | None, float | None]:
    """Return the ends of the declared range that holds a value; None where there is none."""
    declared = getattr(estimator, "_parameter_constraints", {}).get(name, ())
    for each in declared:
        if isinstance(each, Interval) and each.is_satisfied_by(value):
            low, high = (None if end is None else float(end) for end in (each.left, each.right))
            return low, high
    return None, None


def validated_like(original: Callable[..., object]) -> Callable[[F], F]:
    """Check a function's arguments against the constraints of scikit-learn's own."""
    constraints = vars(original)["_skl_parameter_constraints"]
    return validate_params(constraints, prefer_skip_nested_validation=False)  # type: ignore[no-any-return]


def is_frozen(estimator: object) -> bool:
    """Tell whether an estimator is fitted for good, and shared by all its clones."""
    return type(estimator).__name__ == "FrozenEstimator"


def takes_any_splitter(estimator: object) -> bool:
    """Tell whether an estimator's ``cv`` may be any splitter. A sampler's only says so."""
    declared = getattr(estimator, "_parameter_constraints", {}).get("cv", ())
    return "cv_object" in declared and not hasattr(estimator, "fit_resample")


def calibrated_estimator(calibration: Model) -> Estimator:
    """Return the classifier that a calibration fits, which has a default."""
    return cast(Estimator, calibration._get_estimator())


# Pipelines


def route_to_steps(
    pipeline: Model, method: str, params: Mapping[str, object]
) -> dict[str, dict[str, Params]]:
    """Validate a pipeline and return ``{step: {method: params}}``, as its fit would."""
    pipeline._validate_steps()
    return pipeline._check_method_params(method=method, props=params) if params else {}


def transforms_metadata(pipeline: Model, keywords: Iterable[str]) -> bool:
    """Tell whether a pipeline may send some of these keywords' values through its steps.

    From 1.10 it does so for ``X_val`` unasked.
    """
    asked = pipeline.transform_input
    return bool(asked) and (asked != ("X_val",) or "X_val" in keywords)


# Scorers

# Where the warning that a scorer has failed comes from.
SCORING_FILE = apply_scorer.__code__.co_filename


def scorers_by_name(scorer: Scorer | None) -> dict[str, Scorer]:
    """Return the scorers inside a multi-metric scorer, or a single one as ``"score"``."""
    return (
        dict(scorer._scorers)
        if isinstance(scorer, MultimetricScorer)
        else {"score": cast(Scorer, scorer)}
    )


def is_default_scorer(scorer: Scorer | None) -> bool:
    """Tell whether a scorer calls the estimator's own ``score``."""
    return type(scorer) is _PassthroughScorer


class ScorerParts(NamedTuple):
    """What ``make_scorer`` was given."""

    function: Callable[..., float]
    kwargs: Params
    sign: int
    methods: tuple[str, ...]


def scorer_parts(scorer: object) -> ScorerParts | None:
    """Take a scorer apart, if it is from ``make_scorer``."""
    if not isinstance(scorer, _Scorer) or type(scorer) is not _Scorer:
        return None
    methods = scorer._response_method
    methods = (methods,) if isinstance(methods, str) else tuple(methods)
    return ScorerParts(scorer._score_func, scorer._kwargs, scorer._sign, methods)


def metric_dtype(y: Samples, predicted: DTypeLike) -> DTypeLike:
    """Return the precision in which a regression metric works, which differs by release."""
    checked = _check_reg_targets_with_floating_dtype(
        y[:1], np.zeros(1, predicted), None, None, xp=np
    )
    return cast(DTypeLike, checked[1].dtype)


# Splitters and searches


def ignores_groups(cv: object) -> bool:
    """Tell whether a splitter is one of scikit-learn's that do not read groups."""
    kind = type(cv)
    return kind.__module__ == _split.__name__ and not isinstance(cv, GroupsConsumerMixin)


def default_test_share(cv: object) -> float:
    """Return the share of the rows that a shuffle splitter tests if it is told no size."""
    return getattr(cv, "_default_test_size", 0.1)


def unwrap_splits(cv: object) -> object:
    """Return the list of splits that ``check_cv`` has wrapped, or else `cv` as it is."""
    return cv.cv if isinstance(cv, _split._CVIterableWrapper) else cv


def fitted_splitter(search: object) -> CV:
    """Return the splitter that a search was fitted with, or None."""
    return getattr(search, "_checked_cv_orig", None)


def route_search_params(search: BaseSearchCV, params: Params) -> tuple[Params, Params]:
    """Return the parameters that a search would give to its fits and to its scorer."""
    routed = search._get_routed_params_for_fit(params)
    return dict(routed.estimator.fit), dict(routed.scorer.score)


def apply_refit_rule(rule: RefitRule, results: CVResults) -> int:
    """Return the index that a rule chooses, or refuse one that is no candidate's."""
    return int(BaseSearchCV._select_best_index(rule, None, results))


def halving_subsample(search: BaseSearchCV, cv: Splitter) -> Splitter:
    """Return the splitter of a fitted search's last round of halving, or else `cv`."""
    if getattr(search, "resource", None) != "n_samples":
        return cv
    share, seed = search.n_resources_[-1] / search._n_samples_orig, search.random_state
    return cast(
        Splitter,
        _halving._SubsampleMetaSplitter(
            base_cv=cv, fraction=share, subsample_test=True, random_state=seed
        ),
    )


def trim_halving_results(search: BaseSearchCV) -> None:
    """From 1.10, move all rounds to ``all_cv_results_``, and keep the last in ``cv_results_``."""
    if trim := getattr(_halving, "_trim_cv_results_to_last_iter", None):
        results = search.all_cv_results_ = dict(search.cv_results_)
        ranks = results.pop("rank_test_score")[results["iter"] == results["iter"].max()]
        search.cv_results_, search.best_index_ = trim(results, search.best_index_)
        search.cv_results_["rank_test_score"] = np.minimum(ranks, len(ranks))


# Callbacks


def propagates_callbacks(search: object) -> bool:
    """Tell whether a search's callbacks expect to see inside every fit."""
    return any(getattr(each, "max_propagation_depth", 0) != 0 for each in callbacks(search))


def callback_metadata(
    routed: Bunch, params: Mapping[str, object]
) -> tuple[Params | None, Params | None]:
    """Return the metadata for the begin and the end of a task. 1.10 routes it; 1.9 does not."""
    if "callback" in routed:
        return routed.callback.on_fit_task_begin, routed.callback.on_fit_task_end
    weights = params.get("sample_weight")
    metadata = None if weights is None else {"sample_weight": weights}
    return metadata, metadata
