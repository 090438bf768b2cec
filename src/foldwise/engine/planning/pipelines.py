"""Take a candidate's pipeline apart, and put its fitted steps together again.

A pipeline is taken apart only where running its steps one by one is exactly what its own
``fit`` would do.
"""

import copy
from collections.abc import Hashable
from contextlib import suppress
from itertools import chain as flatten
from typing import NamedTuple, cast

from sklearn.pipeline import Pipeline

from foldwise import _sklearn
from foldwise._identity import is_estimator
from foldwise._typing import Estimator, Model, Params
from foldwise.engine.planning.configure import configure

StepPath = tuple[str, ...]
# For each of a step's methods: its keyword, and the problem's fit parameter that fills it.
Route = dict[str, dict[str, str]]
_IMBLEARN = ("imblearn.pipeline", "Pipeline")


class Component(NamedTuple):
    """An estimator somewhere in a candidate, with the parameters that are meant for it."""

    template: Model
    params: Params
    path: StepPath
    route: Route
    resamples: bool = False
    # Whether it is the very first step, whose tags say if X is a precomputed matrix.
    leads: bool = True


class _KeepWhole(Exception):
    """The candidate's pipeline cannot be taken apart."""


class Disassembler:
    """Takes one problem's pipelines apart."""

    def __init__(self, fit_params: Params) -> None:
        self._has_metadata = bool(fit_params)
        # By ids. Each entry holds its objects, so that their ids stay theirs.
        self._routings: dict[Hashable, tuple[dict[str, Route], object]] = {}

    def parts(self, whole: Component) -> list[Component]:
        """Return a candidate's steps in order, or else the candidate as it is."""
        if _is_pipeline(whole.template):
            # As a whole, it fails or works in scikit-learn's own way.
            with suppress(_KeepWhole, ValueError, TypeError, KeyError, AttributeError):
                return self._take_apart(whole, "fit")
        return [whole]

    def _take_apart(self, whole: Component, method: str) -> list[Component]:
        pipeline, params = whole.template, whole.params
        steps = [(name, params.get(name, step)) for name, step in pipeline.steps]
        own: dict[str, Params] = {name: {} for name, _ in steps}
        for key, value in params.items():
            name, nested, rest = key.partition("__")
            own[name].update({rest: value} if nested else {})
        routes = self._routes(whole, steps, method)
        keywords = (keyword for route in routes.values() for keyword in flatten(*route.values()))
        if _sklearn.transforms_metadata(pipeline, keywords):
            raise _KeepWhole
        parts: list[Component] = []
        for name, step in steps:
            final = method == "fit" and name == steps[-1][0]
            if step is None or isinstance(step, str):
                if final or own[name]:
                    raise _KeepWhole
                continue
            resamples = type(pipeline) is not Pipeline and not hasattr(step, "transform")
            path, leads = (*whole.path, name), whole.leads and name == steps[0][0]
            part = Component(step, own[name], path, routes.get(name, {}), resamples, leads)
            if _is_pipeline(step) and (final or type(step) is Pipeline):
                parts += self._take_apart(part, "fit" if final else "fit_transform")
            elif _sklearn.callbacks(step) or self._may_reroute(part):
                raise _KeepWhole
            else:
                parts.append(part)
        return parts

    def _routes(
        self, whole: Component, steps: list[tuple[str, Model]], method: str
    ) -> dict[str, Route]:
        """Let the pipeline route the names of the fit parameters in place of their values."""
        key = (whole.path, id(whole.template), *(id(step) for _, step in steps))
        if key not in self._routings:
            pipeline = copy.copy(whole.template)
            pipeline.steps = steps
            routes = _sklearn.route_to_steps(pipeline, method, whole.route.get(method, {}))
            plain = {
                name: {callee: dict(names) for callee, names in route.items() if names}
                for name, route in routes.items()
            }
            self._routings[key] = (plain, (whole.template, steps))
        return self._routings[key][0]

    def _may_reroute(self, part: Component) -> bool:
        """Tell whether routed metadata may reach a step in a way that `_routes` cannot see."""
        if not _sklearn.routing_enabled():
            return False
        swaps = any(
            is_estimator(value) or isinstance(value, list) for value in part.params.values()
        )
        return bool(self._has_metadata and swaps) or "transform" in part.route


def _is_pipeline(estimator: Model) -> bool:
    kind = type(estimator)
    if kind is not Pipeline and (kind.__module__, kind.__name__) != _IMBLEARN:
        return False
    return not (estimator.verbose or _sklearn.callbacks(estimator))


def assemble(estimator: Estimator, params: Params, fitted: dict[StepPath, Model]) -> Model:
    """Return the whole fitted pipeline that a candidate's fitted steps make up."""
    whole = configure(estimator, params)
    for (*parents, name), step in fitted.items():
        pipeline = whole
        for parent in parents:
            pipeline = pipeline.named_steps[parent]
        pipeline.steps = [(each, step if each == name else old) for each, old in pipeline.steps]
    return whole


def last_step(estimator: Estimator, params: Params | None = None) -> tuple[str, Model]:
    """Return the prefix of a pipeline's last step, and that step as a candidate sets it."""
    prefix = ""
    while isinstance(estimator, Pipeline) and estimator.steps:
        name, step = estimator.steps[-1]
        estimator, prefix = (params or {}).get(prefix + name, step), f"{prefix}{name}__"
    return prefix, cast(Model, estimator)
