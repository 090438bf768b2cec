"""Keep a search's results as bytes: NumPy arrays and a JSON header, with no pickle."""

import io
import json
from dataclasses import asdict, fields
from zipfile import BadZipFile

import numpy as np

from foldwise._typing import Json, Params
from foldwise.core.cv.plan import CVPlan
from foldwise.core.finding import Finding
from foldwise.core.metrics import formulas
from foldwise.core.metrics.metric import Metric
from foldwise.core.results.out_of_fold import OutOfFold
from foldwise.core.results.results import SearchResults
from foldwise.errors import InputError

VERSION = 1
_METRICS = {
    "mean": formulas.MeanLoss,
    "r2": formulas.R2,
    "confusion": formulas.Confusion,
    "roc_auc": formulas.RocAuc,
    "roc_auc_ovr": formulas.OneVsRestAuc,
    "average_precision": formulas.AveragePrecision,
}


def save_results(results: SearchResults) -> bytes:
    """Return results as an ``.npz`` file. The plan is left to whoever keeps the rows."""
    items = {each.name: getattr(results, each.name) for each in fields(results)}
    cv, findings = items.pop("cv"), [finding.to_dict() for finding in results.findings]
    items |= {"metric": results.metric.name, "findings": findings}
    items |= {"test_ratio": cv.test_ratio, "ordered": cv.ordered}  # part of format 1
    if predictions := items.pop("out_of_fold"):
        items |= {f"held_out.{name}": value for name, value in vars(predictions).items()}
        items["held_out.metric"] = _describe_metric(predictions.metric)
    arrays: Params = {k: v for k, v in items.items() if isinstance(v, np.ndarray)}
    header = {k: v for k, v in items.items() if k not in arrays} | {"version": VERSION}
    file = io.BytesIO()
    np.savez(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)
    return file.getvalue()


def load_results(content: bytes, cv: CVPlan) -> SearchResults:
    """Read what `save_results` wrote, given the plan of its folds. No code in it is run."""
    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as saved:
            items = dict(saved)
        items |= json.loads(items.pop("header").tobytes())
        if (version := items.pop("version")) <= VERSION:
            return _rebuild(items, cv)
    except (BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
        raise InputError("A saved search is damaged. Restore it, or search again.") from error
    raise InputError(
        f"A saved search has format {version}, and this foldwise reads up to {VERSION}. "
        "Upgrade foldwise."
    )


def _rebuild(items: Params, cv: CVPlan) -> SearchResults:
    own = {each.name: items[each.name] for each in fields(SearchResults) if each.name in items}
    own["metric"], own["findings"] = Metric(own["metric"]), [Finding(**f) for f in own["findings"]]
    if "held_out.metric" in items:
        kept = {each.name: items[f"held_out.{each.name}"] for each in fields(OutOfFold)}
        kept["metric"] = _restore_metric(kept["metric"])
        own["out_of_fold"] = OutOfFold(**kept)
    return SearchResults(**own, cv=cv)


def _describe_metric(metric: formulas.VectorizedMetric) -> Json:
    names = {value: name for name, value in (_METRICS | formulas.LOSSES).items()}
    settings = asdict(metric) | {"kind": type(metric)}
    return {key: names[value] if callable(value) else value for key, value in settings.items()}


def _restore_metric(settings: Json) -> formulas.VectorizedMetric:
    if "loss" in settings:
        settings["loss"] = formulas.LOSSES[settings["loss"]]
    return _METRICS[settings.pop("kind")](**settings)  # type: ignore[no-any-return]
