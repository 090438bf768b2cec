"""Read the arguments that the validation functions have in common."""

from dataclasses import dataclass, replace
from typing import Any

from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.utils import indexable
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from foldwise import _sklearn
from foldwise.engine.problem import Fold, Params, Problem, StorePath, draw_folds
from foldwise.search.splitting import (
    choose_splitter,
    nest_groups,
    routing_splitter,
    stored_seed,
    walks_forward,
)


@dataclass(frozen=True)
class Request:
    """A problem, and how to split it."""

    problem: Problem
    splitter: Any
    split_params: Params

    def folds(self) -> list[Fold]:
        """Draw the folds."""
        return draw_folds(self.splitter, self.problem.X, self.problem.y, self.split_params)

    def asking(self, **changes: Any) -> Problem:
        """Return the problem with other settings."""
        return replace(self.problem, **changes)


def read_request(
    caller: str,
    estimator: Any,
    X: Any,
    y: Any,
    *,
    groups: Any,
    cv: Any,
    scorer: Any,
    params: Params | None,
    store: StorePath = None,
) -> Request:
    """Check the data, and send each piece of metadata where scikit-learn would."""
    _sklearn.check_groups_routing_disabled(groups)
    X, y, groups = indexable(X, y, groups)
    params = params or {}
    if _sklearn.routing_enabled():
        fit_params, score_params, split_params = _route(caller, estimator, cv, scorer, params)
        groups = split_params.get("groups")
    else:
        estimator, nested = nest_groups(estimator, y, groups)
        fit_params, score_params, split_params = nested | params, {}, {"groups": groups}
    splitter = choose_splitter(cv, estimator, y, groups, stored_seed(store))
    problem = Problem(
        estimator,
        X,
        y,
        scorer,
        fit_params,
        score_params,
        groups=groups,
        ordered=walks_forward(splitter),
    )
    return Request(problem, splitter, split_params)


def _route(caller: str, estimator: Any, cv: Any, scorer: Any, params: Params) -> list[Params]:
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
