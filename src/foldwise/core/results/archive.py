"""Keep evidence in one file: NumPy arrays and a JSON header, with no pickle."""

import json
from dataclasses import asdict, fields
from os import PathLike
from typing import IO, Any
from zipfile import BadZipFile

import numpy as np

from foldwise.core.finding import Finding
from foldwise.core.metrics import formulas as metrics
from foldwise.core.results.results import OutOfFold, SearchResults
from foldwise.engine.problem import Array, Fold
from foldwise.errors import InputError

VERSION = 1
_METRICS = {
    "mean": metrics.MeanLoss,
    "r2": metrics.R2,
    "confusion": metrics.Confusion,
    "roc_auc": metrics.RocAuc,
    "roc_auc_ovr": metrics.OneVsRestAuc,
    "average_precision": metrics.AveragePrecision,
}
File = str | PathLike[str] | IO[bytes]


def save_results(evidence: SearchResults, file: File) -> None:
    """Write evidence to a path ending in ``.npz``, or to an open binary file."""
    items = {each.name: getattr(evidence, each.name) for each in fields(evidence)}
    items["findings"] = [finding.to_dict() for finding in evidence.findings]
    if held_out := items.pop("held_out"):
        items |= {f"held_out.{name}": value for name, value in vars(held_out).items()}
        items["held_out.metric"] = _describe_metric(held_out.metric)
    if folds := items.pop("folds"):
        items |= {f"folds.{name}": value for name, value in _flatten_folds(folds).items()}
    arrays: dict[str, Any] = {k: v for k, v in items.items() if isinstance(v, np.ndarray)}
    header = {k: v for k, v in items.items() if k not in arrays} | {"version": VERSION}
    np.savez(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)


def load_results(file: File) -> SearchResults:
    """Read what `save_results` wrote. No code from the file is run."""
    try:
        with np.load(file, allow_pickle=False) as saved:
            items = dict(saved)
        items |= json.loads(items.pop("header").tobytes())
        if (version := items.pop("version")) <= VERSION:
            return _rebuild(items)
    except (BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{file} is not a saved search, or is damaged. Restore it, or search again."
        ) from error
    raise InputError(
        f"{file} has format {version}, and this foldwise reads up to {VERSION}. Upgrade foldwise."
    )


def _rebuild(items: dict[str, Any]) -> SearchResults:
    def section(prefix: str) -> dict[str, Any]:
        return {k.removeprefix(prefix): items.pop(k) for k in list(items) if k.startswith(prefix)}

    if held_out := section("held_out."):
        held_out["metric"] = _restore_metric(**held_out["metric"])
        items["held_out"] = OutOfFold(**held_out)
    if folds := section("folds."):
        items["folds"] = _restore_folds(**folds)
    items["findings"] = [Finding(**finding) for finding in items["findings"]]
    return SearchResults(**items)


def _describe_metric(metric: metrics.Metric) -> dict[str, Any]:
    names = {value: name for name, value in (_METRICS | metrics.LOSSES).items()}
    settings = asdict(metric) | {"kind": type(metric)}
    return {key: names[value] if callable(value) else value for key, value in settings.items()}


def _restore_metric(kind: str, **settings: Any) -> metrics.Metric:
    if "loss" in settings:
        settings["loss"] = metrics.LOSSES[settings["loss"]]
    return _METRICS[kind](**settings)  # type: ignore[no-any-return]


def _flatten_folds(folds: list[Fold]) -> dict[str, Any]:
    """Lay all sides end to end. An empty training side stands for all other rows."""
    sides = [
        side
        for fold in folds
        for side in (fold.test[:0] if fold.listed is None else fold.listed, fold.test)
    ]
    n_rows = int(folds[0].n_rows)
    rows = (np.concatenate(sides) % n_rows).astype(np.min_scalar_type(n_rows))
    return {"rows": rows, "ends": np.cumsum([len(side) for side in sides]), "n_rows": n_rows}


def _restore_folds(rows: Array, ends: Array, n_rows: int) -> list[Fold]:
    sides = np.split(rows.astype(np.intp), ends[:-1])
    pairs = zip(sides[::2], sides[1::2], strict=True)
    return [Fold(train if len(train) else None, test, n_rows) for train, test in pairs]
