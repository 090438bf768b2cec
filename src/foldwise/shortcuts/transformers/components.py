"""PCA and PLS: the first components of the largest setting are those of the smaller ones."""

from collections.abc import Collection, Iterator, Sequence
from copy import deepcopy
from numbers import Integral
from typing import ClassVar, cast

import numpy as np
from scipy.linalg import pinv
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA

from foldwise._sklearn import internals
from foldwise._typing import Array, Model
from foldwise.shortcuts._base import Data, Predicted, Shortcut, Transformed
from foldwise.shortcuts._inputs import altered, ask, features, require
from foldwise.shortcuts._registry import register


@register
class PCAShortcut(Shortcut):
    """One exact decomposition for all numbers of components."""

    estimators = (PCA,)
    shares = "the decomposition"
    transforms = True
    reads_target = False

    def varies(self, estimator: Model) -> Collection[str]:
        exact = estimator.svd_solver in ("auto", "full", "covariance_eigh")
        require(exact, "its solver is randomised or iterative")
        require(estimator.copy and estimator.n_components != "mle", "it sets copy=False or 'mle'")
        return ("n_components",)

    def answer(self, estimators: Sequence[Model], data: Data) -> Iterator[Transformed]:
        X, *queries = features(estimators[0], data)
        solvers = {member: _exact_solver(each, *X.shape) for member, each in enumerate(estimators)}
        solver = next(filter(None, solvers.values()), None)
        require(solver, "its solver is randomised on data of this size")
        full = deepcopy(estimators[0]).set_params(n_components=None, svd_solver=solver)
        scores = full.fit_transform(X)
        for member, estimator in enumerate(estimators):
            k = full.n_components_ if estimator.n_components is None else estimator.n_components
            if not isinstance(k, Integral):
                k = np.searchsorted(full.explained_variance_ratio_.cumsum(), k, side="right") + 1
            if solvers[member] and 0 < k <= full.n_components_:
                components = full.components_[:k].copy(order="K")
                model = altered(
                    full, components_=components, explained_variance_=full.explained_variance_[:k]
                )
                train = scores[:, :k] if solver == "full" else model.transform(X)
                yield Transformed(member, train, [model.transform(rows) for rows in queries])


def _exact_solver(model: Model, n: int, d: int) -> str | None:
    """Apply the documented rule for ``svd_solver="auto"``; None is the randomised solver."""
    if model.svd_solver != "auto":
        return str(model.svd_solver)
    if d <= 1000 and n >= 10 * d:
        return "covariance_eigh"
    few = model.n_components is not None and 1 <= model.n_components < 0.8 * min(n, d)
    return None if few and max(n, d) > 500 else "full"


@register
class PLSShortcut(Shortcut):
    """One run of NIPALS for all numbers of components."""

    estimators = (PLSRegression,)
    shares = "the components"
    free: ClassVar = {"n_components": "smaller"}

    def varies(self, estimator: Model) -> Collection[str]:
        require(estimator.copy, "it sets copy=False")
        return ("n_components",)

    def answer(self, estimators: Sequence[Model], data: Data) -> Iterator[Predicted]:
        possible = {
            i: each
            for i, each in enumerate(estimators)
            if each.n_components <= min(np.shape(cast(Array, data.X)))
        }
        largest = max(possible.values(), key=lambda each: each.n_components)
        full = deepcopy(largest).fit(data.X, data.y, **data.fit_params)
        x_scale, y_scale = internals.pls_scales(full)
        for member, estimator in possible.items():
            weights, x_loadings, y_loadings = (
                matrix[:, : estimator.n_components].copy()
                for matrix in (full.x_weights_, full.x_loadings_, full.y_loadings_)
            )
            rotations = np.dot(weights, pinv(np.dot(x_loadings.T, weights)))
            coef = (np.dot(rotations, y_loadings.T) * y_scale).T / x_scale
            yield ask(member, altered(full, coef_=coef), data)
