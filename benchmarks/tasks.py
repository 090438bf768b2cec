"""Real prediction tasks with held-out rows, for judging what a search chooses."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.base import clone
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import train_test_split

from benchmarks.workloads import DATA

# The file, its target, the columns to leave out, and how to read it.
FILES = {
    "telco": ("Telco-Customer-Churn.csv", "Churn", ["customerID"], {"na_values": " "}),
    "bank": ("bank-additional.csv", "y", [], {"sep": ";"}),
    "titanic": ("titanic.csv", "survived", ["alive"], {}),
    "mammography": ("mammography.csv", "g", [], {"names": list("abcdefg")}),
    "voice": (
        "parkinsons_updrs.data",
        "total_UPDRS",
        ["subject#", "age", "motor_UPDRS"],
        {"sep": "\t"},
    ),
    "bikes": ("bike_hour.csv", "cnt", ["instant", "dteday", "casual", "registered"], {}),
}


@dataclass(frozen=True)
class Task:
    name: str
    seed: int
    X: Any
    X_test: Any
    y: Any
    y_test: Any
    binary: bool

    @property
    def scoring(self) -> str:
        return "roc_auc" if self.binary else "r2"

    @property
    def model(self) -> Any:
        return (LGBMClassifier if self.binary else LGBMRegressor)(verbose=-1, n_jobs=1, max_bin=63)

    def predict(self, fitted: Any) -> Any:
        return (
            fitted.predict_proba(self.X_test)[:, 1] if self.binary else fitted.predict(self.X_test)
        )

    def score(self, predictions: Any, rows: Any = slice(None)) -> float:
        return (roc_auc_score if self.binary else r2_score)(self.y_test[rows], predictions[rows])

    def held_out(self, params: dict[str, Any]) -> Any:
        """Return the held-out predictions of `model` with some parameters."""
        return self.predict(clone(self.model).set_params(**params).fit(self.X, self.y))

    def standard_error(self, predictions: Any) -> float:
        """Return the standard error of a held-out score, by the bootstrap."""
        draws = np.random.default_rng(0).integers(len(predictions), size=(50, len(predictions)))
        return float(np.std([self.score(predictions, rows) for rows in draws]))


def tasks(seeds: range, most_rows: int, numeric: bool = True) -> Iterator[Task]:
    """Yield each file under each seed's split: at most so many rows to train, the rest held out."""
    for seed in seeds:
        for name, (file, target, unused, arguments) in FILES.items():
            table = pd.read_csv(DATA / file, **arguments)
            X, y = table.drop(columns=[target, *unused]), table[target]
            binary = y.nunique() == 2
            y = np.unique(y, return_inverse=True)[1] if binary else y.to_numpy()
            X = pd.get_dummies(X).to_numpy(float) if numeric else X
            size = min(most_rows, 2 * len(y) // 3)
            split = train_test_split(
                X, y, train_size=size, stratify=y if binary else None, random_state=seed
            )
            yield Task(name, seed, *split, binary)
