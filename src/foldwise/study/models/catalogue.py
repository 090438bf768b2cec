"""The model families, with settings that suit the data's size and that the shortcuts serve."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from types import ModuleType
from typing import cast

import numpy as np
from sklearn import ensemble, linear_model, neighbors, svm
from sklearn.kernel_approximation import Nystroem
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import Pipeline

from foldwise._sklearn import internals
from foldwise._typing import Estimator, Model, Params
from foldwise.core.metrics.metric import Metric
from foldwise.core.metrics.scorers import needs_probabilities
from foldwise.study.models.families import EXTRAS
from foldwise.study.models.preparation import Style, curved, dense_width, names_of, preparation
from foldwise.study.storage.rows import StudyRows

# Past this many rows, an exact kernel takes too long.
_KERNEL_ROWS = 6000
LARGE_CELLS = 2_000_000
_SHARES_OF_ROUNDS = (0.06, 0.12, 0.25, 0.4, 0.6, 0.8, 1)


@dataclass(frozen=True, eq=False)
class CatalogueModel:
    """One estimator of a family, and where to look for its settings.

    Attributes
    ----------
    label : dict
        What tells it from the family's other models.
    starts : list of dict
        The settings that every run tries, the most useful first.
    path : callable
        Given settings, their parameter path: the settings that share most of their fit.
    space : dict
        For Bayesian search: a list of choices, or the ends of a logarithmic range.
    reward : float
        How much further tuning tends to gain, from 0 to 1.
    """

    family: str
    prepare: Estimator
    estimator: Model
    label: Params = field(default_factory=dict)
    starts: list[Params] = field(default_factory=lambda: [{}])
    path: Callable[[Params], list[Params]] = lambda settings: [settings]
    space: Params = field(default_factory=dict)
    reward: float = 0.0

    def candidate(self, settings: Params) -> Params:
        """Return the parameters of the pipeline with these settings."""
        named = {key if "__" in key else f"model__{key}": value for key, value in settings.items()}
        return {"prepare": self.prepare, "model": self.estimator, **named}

    def shown(self, settings: Params) -> Params:
        """Return settings as the user sees them."""
        return self.label | {key.rpartition("__")[2]: value for key, value in settings.items()}


class Catalogue:
    """Makes each family's models for some training rows. `timed` allows larger ones."""

    def __init__(self, rows: StudyRows, timed: bool) -> None:
        self.rows, self.design, self.timed = rows, rows.design, timed
        self.n, self.width = self.design.train_rows, dense_width(rows)
        self.is_large = (
            self.n * self.width * max(1, len(self.design.classes or ()) - 1) > LARGE_CELLS
        )
        # LightGBM and XGBoost would take every core, which pays only on a large table.
        self.threads = {} if self.is_large else {"n_jobs": 1}
        self.dense = preparation(rows)
        per_class = Metric(self.design.metric).rewards_class_weights
        self.class_weights = {"class_weight": [None, "balanced"]} if per_class else {}

    def models(self, families: Sequence[str]) -> list[CatalogueModel]:
        """Return the models of some families."""
        self._has_extra = not set(families).isdisjoint(EXTRAS)  # they boost faster
        return [model for family in families for model in getattr(self, f"_{family}")()]

    def _of_task(self, module: ModuleType, stem: str, **settings: object) -> Model:
        return cast(
            Model,
            getattr(module, stem + ("Classifier" if self.design.classes else "Regressor"))(
                **settings
            ),
        )

    def _weighted(self, starts: list[Params]) -> list[Params]:
        """Try the first settings with balanced classes too, where the metric rewards that."""
        weightings = list(ParameterGrid(self.class_weights))
        return [starts[0] | each for each in weightings] + [s | weightings[0] for s in starts[1:]]

    @cached_property
    def _penalised(self) -> Model:
        return cast(
            Model,
            linear_model.LogisticRegression(max_iter=300)
            if self.design.classes
            else linear_model.Ridge(),
        )

    def _penalties(self, inverses: Sequence[float]) -> Callable[[Params], list[Params]]:
        if not self.design.classes:
            return _each([{"alpha": float(f"{10 ** (k / 2):.1g}")} for k in range(-6, 9)])
        return _each([internals.logistic_strength(self._penalised, C) for C in inverses])

    def _linear(self) -> list[CatalogueModel]:
        has_text = bool(names_of(self.rows, "text"))
        inverses = [0.003, 0.03, 0.1, 0.3, 1.0, 10.0, 100.0]
        if has_text or self.is_large:
            inverses = [0.01, 0.1, 10.0] if not has_text else [1.0, 10.0, 100.0]
        styles: dict[str, Style] = {"straight": "terms" if has_text else "dense"}
        if not has_text and not self.is_large and 0 < len(curved(self.rows)) <= 50:
            styles["splines"] = "splines"
        starts, path = self._weighted([{}]), self._penalties(inverses)
        return [
            CatalogueModel(
                "linear",
                preparation(self.rows, style),
                self._penalised,
                {"basis": basis},
                starts,
                path,
            )
            for basis, style in styles.items()
        ]

    def _svm(self) -> list[CatalogueModel]:
        if self.n > _KERNEL_ROWS or needs_probabilities(self.design.scoring):
            return [self._approximate_kernel()]
        # The target is not scaled, so the settings that are measured in its unit are.
        unit = 1.0 if self.design.classes else float(f"{self.rows.y.std() or 1:.1g}")
        machine = svm.SVC() if self.design.classes else svm.SVR(epsilon=unit / 10, tol=unit / 1000)
        costs = (0.1, 1, 10, 100) if self.n <= 1000 else (0.3, 3)
        gamma = self._gamma
        widths = (1, 0.1, 0.3, 3) if self.n <= 1000 else (0.3,)
        starts = self._weighted([{"gamma": _round(gamma * each)} for each in widths])
        steps = [{"C": _round(unit * C)} for C in costs]

        def path(settings: Params) -> list[Params]:
            return [settings] if "C" in settings else _each(steps)(settings)

        space = {"gamma": (gamma / 100, gamma * 20), "C": (unit / 10, unit * 300)}
        return [
            CatalogueModel(
                "svm", self.dense, machine, {}, starts, path, space | self.class_weights, 0.5
            )
        ]

    @cached_property
    def _gamma(self) -> float:
        """About one over the squared distance between two prepared rows."""
        spread = {"number": 1, "category": 0.6, "date": 4, "text": 0.3}
        return 1 / sum(spread[column.kind] for column in self.design.schema.columns)

    def _approximate_kernel(self) -> CatalogueModel:
        size = min(300, *(len(train) for train, _ in self.rows.folds))
        kernel = Nystroem(n_components=size, random_state=self.design.seed)
        prepare = Pipeline([("columns", self.dense), ("kernel", kernel)])
        name, gamma = "prepare__kernel__gamma", self._gamma
        starts = self._weighted([{name: _round(gamma * k)} for k in (0.3, 1)[: 2 - self.is_large]])
        space = {name: (gamma / 100, gamma * 10)} | self.class_weights
        label, path = {"kernel": "nystroem"}, self._penalties([1.0, 30.0])
        return CatalogueModel("svm", prepare, self._penalised, label, starts, path, space, 0.1)

    def _neighbors(self) -> list[CatalogueModel]:
        fewest = min(len(train) for train, _ in self.rows.folds)
        counts = [k for k in (1, 3, 5, 9, 15, 25, 45) if k <= max(1, fewest // 2)]
        grid = ParameterGrid({"n_neighbors": counts, "weights": ["uniform", "distance"]})
        model = self._of_task(neighbors, "KNeighbors", algorithm="brute")
        return [CatalogueModel("neighbors", self.dense, model, path=_each(list(grid)))]

    def _forest(self) -> list[CatalogueModel]:
        size = 250 if self.timed and self.n <= 5000 else 100
        shared = {"n_estimators": size, "random_state": self.design.seed}
        if self.n > 20_000:
            shared |= {"bootstrap": True, "max_samples": 20_000 / self.n}  # type: ignore[dict-item]
        share = _round(max(self.width**-0.5, 0.1 if self.design.classes else 0.33))
        space = {"max_features": (min(0.1, share), 1.0), "min_samples_leaf": (1, 30)}
        space |= {"criterion": ["gini", "entropy"]} if self.design.classes else {}  # type: ignore[dict-item]
        models = []
        for trees, stem, leaf, more in (
            ("random", "RandomForest", 5, 1),
            ("extra", "ExtraTrees", 1, 2),
        ):
            start = {
                "max_features": min(1.0, more * share),
                "min_samples_leaf": leaf + 2 * self.is_large,
            }
            model, starts = self._of_task(ensemble, stem, **shared), self._weighted([start])
            label, own = {"trees": trees}, space | self.class_weights
            models.append(
                CatalogueModel("forest", self.dense, model, label, starts, space=own, reward=0.25)
            )
        return models[: 1 if self.is_large and not self.timed else 2]

    def _boosted(
        self, family: str, estimator: Model, names: Sequence[str], more: Params, reward: float
    ) -> list[CatalogueModel]:
        """Return a booster. `names` are its words for rounds, leaves, leaf size, columns and L2."""
        rounds, leaf = names[0], int(np.clip(self.n // 40, 2, 20))
        rows = [(0.1, 120, 4, leaf, 0.5, 1.0), (0.1, 80, 12, leaf, 0.5, 1.0)]
        if self.n > 1000:
            # The extras draw columns for a whole tree, which hides interactions from it.
            share = 0.9 if family in EXTRAS else 0.5
            rows = [(0.1, 200, 31, leaf, share, 1.0), (0.1, 250, 6, leaf, 0.5, 1.0)]
        rows = rows[: 2 - self.is_large]
        if self.timed and reward == 1:  # slower and longer, which usually ends better
            rows.append(
                (0.05, 1000, 31, leaf, 0.8, 1.0)
                if self.n > 5000
                else (0.04, 400, 8, leaf, 0.4, 1.0)
            )
        keys = ("learning_rate", *names)
        starts = [dict(zip(keys, row, strict=True)) for row in rows]
        leaves = (3, int(np.clip(self.n // 30, 8, 256)))
        most = 2500 if self.n > 5000 else 600
        ranges = [(0.02, 0.25), (100, most), leaves, (2, 4 * leaf), (0.15, 1.0), (0.01, 30.0)]
        space = dict(zip(keys, ranges, strict=True)) | more
        if "class_weight" in estimator.get_params():
            starts, space = self._weighted(starts), space | self.class_weights

        def path(settings: Params) -> list[Params]:
            return [
                settings | {rounds: round(settings[rounds] * share)} for share in _SHARES_OF_ROUNDS
            ]

        return [CatalogueModel(family, self.dense, estimator, {}, starts, path, space, reward)]

    def _boosting(self) -> list[CatalogueModel]:
        model = self._of_task(
            ensemble, "HistGradientBoosting", early_stopping=False, random_state=self.design.seed
        )
        names = (
            "max_iter",
            "max_leaf_nodes",
            "min_samples_leaf",
            "max_features",
            "l2_regularization",
        )
        return self._boosted("boosting", model, names, {}, 0.3 if self._has_extra else 1.0)

    def _lightgbm(self) -> list[CatalogueModel]:
        import lightgbm

        steady = {"deterministic": True, "force_col_wise": True, "random_state": self.design.seed}
        model = self._of_task(
            lightgbm, "LGBM", verbose=-1, subsample_freq=1, **steady, **self.threads
        )
        names = (
            "n_estimators",
            "num_leaves",
            "min_child_samples",
            "colsample_bytree",
            "reg_lambda",
        )
        more = {"subsample": (0.5, 1.0), "extra_trees": [False, True]}
        return self._boosted("lightgbm", model, names, more, 1.0)

    def _xgboost(self) -> list[CatalogueModel]:
        import xgboost

        model = self._of_task(
            xgboost,
            "XGB",
            max_depth=0,
            grow_policy="lossguide",
            **self.threads,
            random_state=self.design.seed,
        )
        names = ("n_estimators", "max_leaves", "min_child_weight", "colsample_bytree", "reg_lambda")
        [own] = self._boosted("xgboost", model, names, {"subsample": (0.5, 1.0)}, 1.0)
        # This limit sums curvature, of which a row near certainty has almost none.
        own.space["min_child_weight"] = (0.05, 30.0)
        for start in own.starts:
            start["min_child_weight"] = 1.0
        return [own]


def _each(steps: list[Params]) -> Callable[[Params], list[Params]]:
    return lambda settings: [settings | step for step in steps]


def _round(value: float) -> float:
    return float(f"{value:.2g}")
