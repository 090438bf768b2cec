"""A model's answers for new rows, as a table."""

from typing import cast

import numpy as np
import pandas as pd
import pyarrow as pa

from foldwise._typing import Model
from foldwise.study.fitting import predicting
from foldwise.study.storage.rows import model_input
from foldwise.table import Design, Table
from foldwise.table.checks.identifiers import names_entity
from foldwise.table.names import unique_names

_ROWS_AT_ONCE = 50_000
# As a number, a spreadsheet would lose a leading zero, or any digit after the fifteenth.
_WHOLE_NUMBER = r"(0|[1-9][0-9]{0,14})?"


def predict_rows(model: Model, design: Design, features: pd.DataFrame) -> pd.DataFrame:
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


def with_keys(predictions: pd.DataFrame, design: Design, table: Table) -> pd.DataFrame:
    """Put first the columns of a file that tell its rows apart, so that they can be joined."""
    keys = {name: _as_written(table.cells[name]) for name in _key_names(design, table)}
    names = unique_names([*predictions, *keys])[predictions.shape[1] :]
    return pd.DataFrame(dict(zip(names, keys.values(), strict=True)) | dict(predictions.items()))


def _key_names(design: Design, table: Table) -> list[str]:
    """Return the identifiers and the column to split by."""
    used = {design.schema.target, *(column.name for column in design.schema.columns)}
    return [
        name
        for name in table.names
        if name == design.split_column
        or (name not in used and (design.excluded.get(name) == "identifier" or names_entity(name)))
    ]


def _as_written(cells: pa.ChunkedArray) -> pd.Series:
    if pa.types.is_timestamp(cells.type):
        return cast(pd.Series, cells.to_pandas())
    text = cells.cast(pa.string()).to_pandas().fillna("")
    is_whole = text.str.fullmatch(_WHOLE_NUMBER).all()
    return cast(pd.Series, text.mask(text == "").astype("Int64" if is_whole else "str"))
