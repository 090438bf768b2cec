"""A model's answers for new rows, as a table."""

from typing import Any

import numpy as np
import pandas as pd

from foldwise.study.fitting import predicting
from foldwise.study.rows import model_input
from foldwise.table import Design

_ROWS_AT_ONCE = 50_000


def predict_rows(model: Any, design: Design, features: Any) -> Any:
    """Return the prediction for each row and, where the model has them, its probabilities."""
    parts, remedy = [], "Correct the cells, or search a pipeline that copes with them."
    for start in range(0, len(features), _ROWS_AT_ONCE):
        X = model_input(design, features.iloc[start : start + _ROWS_AT_ONCE])
        with predicting(features, "these rows", remedy):
            columns = {"prediction": np.ravel(model.predict(X))}
            if design.classes and hasattr(model, "predict_proba"):
                names = [f"probability_{label}" for label in model.classes_]
                columns |= dict(zip(names, model.predict_proba(X).T, strict=True))
        parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True)
