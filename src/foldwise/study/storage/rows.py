"""The rows on each side of the seal, as Parquet files and as models take them."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from typing import cast

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow.parquet import ParquetFile

from foldwise._output import replacing
from foldwise._typing import Array, Indices, Split
from foldwise.core.cv.folds import Fold, as_folds
from foldwise.core.cv.plan import CVPlan
from foldwise.errors import InputError
from foldwise.study.storage.folder import SEALED, TRAIN, Folder
from foldwise.table import Dataset, Design, Part
from foldwise.table.names import listing

_TARGET, _WEIGHT, _UNIT, _ROW, _FOLD = (
    f"foldwise.{name}" for name in ("target", "weight", "unit", "row", "fold")
)


@dataclass(frozen=True)
class StudyRows:
    """One side of the seal: the features, and beside them what the study knows of each row."""

    design: Design
    frame: pd.DataFrame

    @cached_property
    def features(self) -> pd.DataFrame:
        """The typed feature columns."""
        return self.frame[[column.name for column in self.design.schema.columns]]

    @cached_property
    def X(self) -> pd.DataFrame | Array:
        """The features as a model takes them."""
        return model_input(self.design, self.features)

    @property
    def codes(self) -> Array:
        """The target: numbers, or each label's position among the classes."""
        return np.array(self.frame[_TARGET])

    @property
    def y(self) -> Array:
        """The target, with its original labels."""
        classes = self.design.classes
        return self.codes if classes is None else np.array(pd.Series(classes))[self.codes]

    @property
    def weights(self) -> Array | None:
        """The rows' weights, if they have any."""
        return np.array(self.frame[_WEIGHT]) if self.design.weight else None

    @property
    def units(self) -> Array:
        """Each row's group, time or cluster of duplicates."""
        return np.array(self.frame[_UNIT])

    @property
    def groups(self) -> Indices | None:
        """The units, if some hold several rows."""
        return self.units if self.units.max() + 1 < len(self.frame) else None

    @cached_property
    def cv(self) -> CVPlan:
        """The plan of the training rows' folds."""
        return CVPlan.of(as_folds(self.folds, len(self.frame)), self.groups)

    @property
    def as_test_set(self) -> CVPlan:
        """The plan of a single split that tests all these rows."""
        rows, ordered = np.arange(len(self.frame)), self.design.scheme == "time"
        plan = CVPlan(1, inf, ordered, [Fold(rows[:0], rows, len(rows))])
        return (
            replace(plan, times=self.units) if ordered else replace(plan, group_codes=self.groups)
        )

    @property
    def positions(self) -> Array:
        """Each row's position among the rows read."""
        return np.array(self.frame[_ROW])

    @cached_property
    def folds(self) -> list[Split]:
        """The rows that each fold trains and validates on."""
        fold = self.frame[_FOLD].to_numpy()
        trains = np.less if self.design.scheme == "time" else np.not_equal
        numbers = range(self.design.n_folds)
        return [(np.flatnonzero(trains(fold, k)), np.flatnonzero(fold == k)) for k in numbers]

    def thinned(self, rows: Array, most: int) -> Array:
        """Return about `most` of these rows at random, and at least a hundred of each class."""
        if len(rows) <= most:
            return rows
        strata = self.codes[rows] if self.design.classes else np.zeros(len(rows), int)
        chance = np.maximum(most / len(rows), 100 / np.bincount(strata)[strata])
        return rows[np.random.default_rng(self.design.seed).random(len(rows)) < chance]

    def sample(self, most: int) -> "StudyRows":
        """Return about `most` of the rows, to fit on. Their folds are not these folds."""
        if len(self.frame) <= most:
            return self
        return StudyRows(
            self.design, self.frame.iloc[self.thinned(np.arange(len(self.frame)), most)]
        )


def takes_arrays(design: Design) -> bool:
    """Tell whether the study was made from an array of numbers, which its models then take."""
    layout, columns = design.schema.layout, design.schema.columns
    unnamed = layout.format == "data frame" and not layout.header
    return unnamed and all(column.kind == "number" for column in columns)


def model_input(design: Design, features: pd.DataFrame) -> pd.DataFrame | Array:
    """Return typed features in the form that the study's models take."""
    return np.array(features, order="C") if takes_arrays(design) else features


def frames_of(dataset: Dataset) -> dict[str, pd.DataFrame]:
    """Return the frame to keep under each file name."""
    fold = np.full(dataset.design.train_rows, -1)
    for number, (_, validated) in enumerate(dataset.folds):
        fold[validated] = number

    def frame(part: Part, **more: Array) -> pd.DataFrame:
        classes = dataset.design.classes
        target = part.y if classes is None else pd.Index(classes).get_indexer(pd.Index(part.y))
        known = {_TARGET: target, _UNIT: part.units, _ROW: part.rows, **more}
        known |= {} if part.weights is None else {_WEIGHT: part.weights}
        if taken := [name for name in known if name in part.X]:
            raise InputError(f"A study keeps the name {listing(taken)} for itself. Rename it.")
        return pd.concat([part.X, pd.DataFrame(known)], axis=1)

    return {TRAIN: frame(dataset.train, **{_FOLD: fold}), SEALED: frame(dataset.test)}


def write_rows(folder: Folder, name: str, frame: pd.DataFrame) -> None:
    """Keep one side of the seal."""
    with replacing(folder.path / name) as partial:
        frame.to_parquet(partial, index=False, write_page_checksum=True)


def read_rows(folder: Folder, name: str, design: Design) -> StudyRows:
    """Read one side of the seal."""
    return StudyRows(design, _read(folder, name))


def read_plan(folder: Folder, design: Design) -> CVPlan:
    """Read only the training rows' folds and groups."""
    return StudyRows(design, _read(folder, TRAIN, [_FOLD, _UNIT])).cv


def read_positions(folder: Folder, name: str) -> Array:
    """Read only where the rows of one side were among the rows read."""
    return np.array(_read(folder, name, [_ROW])[_ROW])


def _read(folder: Folder, name: str, columns: list[str] | None = None) -> pd.DataFrame:
    try:
        # Threads would each hold buffers for their columns: gigabytes, in a wide table.
        with ParquetFile(folder.path / name, page_checksum_verification=True) as file:
            return cast(pd.DataFrame, file.read(columns, use_threads=False).to_pandas())
    except (OSError, pa.ArrowException) as error:
        raise folder.damaged(name) from error


def require_same(folder: Folder, design: Design, dataset: Dataset) -> None:
    """Refuse to continue a study with other data or other decisions, and say what differs."""
    old, new = _decisions(design), _decisions(dataset.design)
    found = [
        f"{key} is {old[key]!r} there and {new[key]!r} now" for key in old if old[key] != new[key]
    ]
    if old["the target"] == new["the target"]:
        before, now = ({c.name for c in each.schema.columns} for each in (design, dataset.design))
        for names, where in ((before - now, "there"), (now - before, "now")):
            found += [f"the features include {listing(sorted(names))} only {where}"] * bool(names)
    if found := found or _changed_cells(folder, design, dataset):
        raise InputError(
            f"{folder.name} holds another study: {'; '.join(found)}. Nothing was changed. "
            "Repeat its data and options, or choose another folder (--out)."
        )


def _decisions(design: Design) -> dict[str, object]:
    return {
        "the target": design.schema.target,
        "the number of rows in the data": design.rows,
        "the task": design.task,
        "the metric": design.metric,
        "the positive label": design.positive,
        "the set of classes": design.classes,
        "the split": design.scheme,
        "the column to split by": design.split_column,
        "the number of folds": design.n_folds,
        "the seed of the split": design.seed,
        "the weight column": design.weight,
    }


def _changed_cells(folder: Folder, design: Design, dataset: Dataset) -> list[str]:
    changed: dict[str, None] = {}
    for name, new in frames_of(dataset).items():
        old = read_rows(folder, name, design).frame
        # A study in time keeps the folds that it was given, wherever they would be cut now.
        new = new.drop(columns=[_FOLD, _UNIT], errors="ignore") if design.scheme == "time" else new
        changed |= {c: None for c in new.columns if c not in old or not _alike(old[c], new[c])}
    if _ROW in changed:
        return ["the data differs, so that other rows would be sealed"]
    shown = {_TARGET: design.schema.target, _WEIGHT: design.weight, _UNIT: "the groups"}
    names = [shown.get(name, name) for name in changed if name != _FOLD] or list(changed)
    return [f"the data differs in {listing(names)}"] * bool(changed)


def _alike(old: pd.Series, new: pd.Series) -> bool:
    return bool(old.equals(new) or old.astype(object).equals(new.astype(object)))
