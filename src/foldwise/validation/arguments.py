"""Read the arguments that the validation functions have in common."""

from typing import NamedTuple

from sklearn.base import is_classifier
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.utils import indexable
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from foldwise import _sklearn
from foldwise._typing import CV, Estimator, Params, Samples, Scorer, Splitter, StorePath
from foldwise.core.cv.choosing import choose_splitter, is_fold_count, routing_splitter
from foldwise.core.cv.plan import CVPlan
from foldwise.engine.problem import Problem
from foldwise.engine.store.database import stored_seed


class Arguments(NamedTuple):
    """A problem with its folds drawn, and how to draw them again."""

    problem: Problem
    splitter: Splitter
    split_params: Params


def read_arguments(
    caller: str,
    estimator: Estimator,
    data: tuple[Samples, Samples | None, Samples | None],
    cv: CV,
    scorer: Scorer | None,
    params: Params | None,
    store: StorePath = None,
) -> Arguments:
    """Check `data`, which is X, y and groups, and send the metadata where scikit-learn would."""
    _sklearn.check_groups_routing_disabled(data[2])
    X, y, groups = indexable(*data)
    routed = [params or {}, {}, {"groups": groups}]
    if _sklearn.routing_enabled():
        routed = _route(caller, estimator, cv, scorer, params or {})
    fit_params, score_params, split_params = routed
    groups, classifier = split_params.get("groups"), is_classifier(estimator)
    # A permutation test shuffles within its groups, so a splitter may divide them on purpose.
    whole = None if caller == "permutation_test_score" and not is_fold_count(cv) else groups
    splitter = choose_splitter(cv, y, whole, classifier, stored_seed(store))
    plan = CVPlan.draw(splitter, X, y, split_params)
    problem = Problem(estimator, X, y, scorer, plan, fit_params, score_params)
    return Arguments(problem, splitter, split_params)


def _route(
    caller: str, estimator: Estimator, cv: CV, scorer: Scorer | None, params: Params
) -> list[Params]:
    consumers = {
        "estimator": (estimator, "fit"),
        "scorer": (scorer, "score"),
        "splitter": (routing_splitter(cv), "split"),
    }
    router = MetadataRouter(owner=caller)
    for name, (consumer, method) in consumers.items():
        router.add(
            method_mapping=MethodMapping().add(caller="fit", callee=method), **{name: consumer}
        )
    try:
        routed = process_routing(router, "fit", **params)
    except UnsetMetadataPassedError as error:
        raise UnsetMetadataPassedError(
            message=str(error).replace(f"{caller}.fit", caller),
            unrequested_params=error.unrequested_params,
            routed_params=error.routed_params,
        ) from None
    return [dict(routed[name][method]) for name, (_, method) in consumers.items()]
