"""Trees and forests over their size, ``max_depth`` and ``min_samples_split``.

A forest's first trees are a smaller forest. Without a seed, a tree cut back to a limit has
the distribution of one grown with it. With a seed it is another tree, as each attempted
split draws random numbers; so a tree is reused only under limits that would have attempted
exactly the same splits, and grown again otherwise.
"""

import threading
from collections.abc import Collection, Iterator, Sequence
from copy import deepcopy
from numbers import Integral
from typing import Any, ClassVar, cast

import numpy as np
import scipy.sparse
from joblib import Parallel, delayed
from sklearn import ensemble, tree
from sklearn.base import is_classifier
from sklearn.utils import check_random_state
from sklearn.utils.class_weight import compute_sample_weight

from foldwise._sklearn import internals
from foldwise._typing import Array, Model, Params
from foldwise.shortcuts._base import Data, Predicted, Shortcut
from foldwise.shortcuts._inputs import ask, features, require, require_memory, sample_weight
from foldwise.shortcuts._registry import register

TREES = (
    tree.DecisionTreeClassifier,
    tree.DecisionTreeRegressor,
    tree.ExtraTreeClassifier,
    tree.ExtraTreeRegressor,
)
FORESTS = (
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
    ensemble.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor,
)
_UNLIMITED = np.iinfo(np.int32).max
_EPS = np.finfo(float).eps


@register
class TreeShortcut(Shortcut):
    """Each tree once for all the sizes and limits that it serves."""

    estimators = TREES + FORESTS
    shares = "the trees"
    free: ClassVar = {"n_estimators": "smaller"}
    pays_alone = True

    def varies(self, estimator: Model) -> Collection[str]:
        settings = vars(estimator)
        unusual = ["ccp_alpha", "max_leaf_nodes", "oob_score", "verbose"]
        require(not any(map(settings.get, unusual)), f"it sets one of {', '.join(unusual)}")
        require(estimator.monotonic_cst is None, "it has monotonic constraints")
        require(settings.get("class_weight") != "balanced_subsample", "it reweights each tree")
        require(isinstance(estimator.random_state, Integral | None), "its seed is a generator")
        return ("n_estimators", "max_depth", "min_samples_split")

    def answer(self, estimators: Sequence[Model], data: Data) -> Iterator[Predicted]:
        model, forest = estimators[0], isinstance(estimators[0], FORESTS)
        sizes = np.array([getattr(each, "n_estimators", 1) for each in estimators])
        require(sizes.sum() > 1 + 2 * forest, "no other candidate could share its fit")
        fold = _TreeFold(model, data)
        wanted = [fold.limits(each) for each in estimators]
        limits, which = np.unique(wanted, axis=0, return_inverse=True)
        needs = np.array([sizes[which == i].max() for i in range(len(limits))])
        shape = (len(limits), fold.queries.shape[0], len(fold.n_classes), max(fold.n_classes))
        require_memory(3 * np.prod(shape))
        seeds = check_random_state(model.random_state).randint(_UNLIMITED, size=sizes.max())
        seeds = seeds if forest or model.random_state is None else [model.random_state]
        work = (delayed(fold.predict)(seed, limits[needs > i]) for i, seed in enumerate(seeds))
        threads = Parallel(getattr(model, "n_jobs", 1), require="sharedmem", return_as="generator")
        totals = np.zeros(shape)
        for size, leaves in enumerate(threads(work), 1):
            totals[needs >= size] += leaves
            for member in np.flatnonzero(sizes == size).tolist():
                yield fold.answer(member, totals[which[member]] / size)


class _TreeFold:
    """One fold's rows, ready for growing trees on."""

    def __init__(self, model: Model, data: Data) -> None:
        # A stump checks the data and settles what depends on it, such as max_features.
        small = {"max_depth": 1} | ({"n_estimators": 1} if isinstance(model, FORESTS) else {})
        stump = deepcopy(model).set_params(**small).fit(data.X, data.y, **data.fit_params)
        require(getattr(stump, "is_categorical_", None) is None, "it has categorical features")
        X, *queries = features(
            model, data, dtype=np.float32, accept_sparse="csr", ensure_all_finite="allow-nan"
        )
        self.ends = np.cumsum([rows.shape[0] for rows in queries])
        if hasattr(X, "toarray"):
            X, self.queries = X.tocsc().sorted_indices(), scipy.sparse.vstack(queries, format="csr")
            require(not np.isnan(self.queries.data).any(), "sparse rows have missing values")
        else:
            self.queries = np.concatenate(queries)
        y = np.asarray(data.y).reshape(X.shape[0], -1)
        weights, self.classes = sample_weight(data, X), getattr(stump, "classes_", None)
        if is_classifier(model):
            if isinstance(model, TREES) and model.class_weight is not None:
                by_class = compute_sample_weight(model.class_weight, y)
                weights = by_class if weights is None else weights * by_class
            y = np.column_stack([np.unique(column, return_inverse=True)[1] for column in y.T])
        self.grower = internals.TreeGrower(stump, X, np.ascontiguousarray(y, dtype=float), weights)
        self.n_classes, self.seeded = self.grower.n_classes, model.random_state is not None
        self._local = threading.local()

    def limits(self, model: Model) -> tuple[int, int]:
        """Return the depth below which, and the size from which, a model splits a node."""
        size = max(self.grower.count(model.min_samples_split), 2 * self.grower.min_leaf)
        return model.max_depth or _UNLIMITED, size

    def predict(self, seed: int, limits: Array) -> Array:
        """Return one tree's values for the queries, under each pair of limits."""
        weights = self.grower.draw(self._seeded(seed))
        depths, sizes = limits.T[:, :, None]
        leaves: Any = None
        pending = np.ones(len(limits), dtype=bool)
        while pending.any():
            last = np.flatnonzero(pending)[-1]
            limit = limits[last] if self.seeded else (depths.max(), sizes.min())
            grown = self.grower.grow(self._seeded(seed), weights, *limit)
            if len(limits) == 1:
                return grown.value[grown.apply(self.queries)][None]  # type: ignore[no-any-return]
            splits = (grown.compute_node_depths() <= depths) & (grown.n_node_samples >= sizes)
            if not self.seeded:
                return grown.value[self._cut_back(grown, splits)]  # type: ignore[no-any-return]
            same = ((splits == splits[last]) | (grown.impurity <= _EPS)).all(axis=1)
            values = grown.value[grown.apply(self.queries)]
            leaves = np.empty((len(limits), *values.shape)) if leaves is None else leaves
            leaves[same], pending = values, pending & ~same
        return leaves  # type: ignore[no-any-return]

    def _seeded(self, seed: int) -> np.random.RandomState:
        """Reseed this thread's generator: making a new one takes as long as a small tree."""
        if not hasattr(self._local, "generator"):
            self._local.generator = np.random.RandomState()
        self._local.generator.seed(seed)
        return cast(np.random.RandomState, self._local.generator)

    def _cut_back(self, grown: "internals.Tree", splits: Array) -> Array:
        """Return where each query row stops, under limits that split only the marked nodes."""
        nodes = np.arange(grown.node_count)
        parents, inner = np.zeros_like(nodes), nodes[grown.children_left > 0]
        parents[grown.children_left[inner]] = parents[grown.children_right[inner]] = inner
        # Nodes are numbered depth first, so a cut node's nearest kept ancestor is the last
        # kept node before it.
        kept = splits[:, parents] | (nodes == 0)
        stops = np.maximum.accumulate(np.where(kept, nodes, 0), axis=1)
        return stops[:, grown.apply(self.queries)]

    def answer(self, member: int, mean: Array) -> Predicted:
        """Turn mean leaf values, of shape (rows, outputs, classes), into an answer."""
        parts, single = np.split(mean, self.ends[:-1]), len(self.n_classes) == 1
        if self.classes is None:
            return Predicted(
                member, [{"predict": part[:, 0, 0] if single else part[:, :, 0]} for part in parts]
            )
        outputs: list[Params] = []
        for part in parts:
            shares = [part[:, i, :k] for i, k in enumerate(self.n_classes)]
            if single:
                outputs.append({"predict": shares[0].argmax(axis=1), "predict_proba": shares[0]})
            else:
                chosen = [
                    own[each.argmax(axis=1)] for own, each in zip(self.classes, shares, strict=True)
                ]
                outputs.append({"predict": np.column_stack(chosen), "predict_proba": shares})
        return Predicted(member, outputs, self.classes, coded=single)


@register
class PruningShortcut(Shortcut):
    """One tree for all amounts of cost-complexity pruning."""

    estimators = TREES
    shares = "the unpruned tree"
    free: ClassVar = {"ccp_alpha": "any"}

    def varies(self, estimator: Model) -> Collection[str]:
        return ("ccp_alpha",)

    def answer(self, estimators: Sequence[Model], data: Data) -> Iterator[Predicted]:
        full = (
            deepcopy(estimators[0]).set_params(ccp_alpha=0.0).fit(data.X, data.y, **data.fit_params)
        )
        for member, estimator in enumerate(estimators):
            yield ask(member, internals.pruned(full, estimator.ccp_alpha), data)
