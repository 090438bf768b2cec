"""Everything decided about a table before any fit, as plain data."""

from dataclasses import asdict, dataclass

from foldwise._typing import Json, Label, Scorer
from foldwise.core.finding import Finding
from foldwise.table.schema import Schema


@dataclass(frozen=True, kw_only=True)
class Design:
    """The task, the metric, the features and the split.

    Attributes
    ----------
    schema : Schema
        The features, the target's name and the file's layout.
    rows, train_rows, test_rows : int
        Indices read, and rows on each side of the seal. A finding names any row on neither.
    kinds : dict of str to str
        The kind of each column that was read, apart from the target.
    excluded : dict of str to str
        Columns that are not features, with the reason's code.
    task : {"classification", "regression"}
    classes : list or None
        The labels, in the order of a fitted classifier's ``classes_``.
    positive : label or None
    metric : str
    scheme : {"shuffled", "stratified", "group", "time"}
    split_column, weight : str or None
    n_folds, seed : int
    findings : list of Finding
    """

    schema: Schema
    rows: int
    train_rows: int
    test_rows: int
    kinds: dict[str, str]
    excluded: dict[str, str]
    task: str
    classes: list[Label] | None
    positive: Label | None
    metric: str
    scheme: str
    split_column: str | None
    weight: str | None
    n_folds: int
    seed: int
    findings: list[Finding]

    @property
    def scoring(self) -> str | Scorer:
        """What to pass as ``scoring=``: the metric, aimed at the positive label."""
        from foldwise.core.metrics.scorers import make_scoring

        return make_scoring(self.metric, self.positive)

    def to_dict(self) -> Json:
        """Return the whole design as JSON-ready data."""
        return asdict(self)

    @classmethod
    def from_dict(cls, data: Json) -> "Design":
        """Rebuild a design from `to_dict`."""
        findings = [Finding(**finding) for finding in data["findings"]]
        return cls(**{**data, "schema": Schema.from_dict(data["schema"]), "findings": findings})

    def summary(self) -> Json:
        """Return the object that ``foldwise check --json`` prints."""
        return {
            "data": {"rows": self.rows, "columns": self.kinds, "excluded": self.excluded},
            "task": self.task,
            "metric": self.metric,
            "positive": self.positive,
            "folds": {"scheme": self.scheme, "n": self.n_folds},
            "findings": [finding.to_dict() for finding in self.findings],
        }

    def decisions(self) -> list[str]:
        """Return one line for each decision that is not a finding, with its flag."""
        classes = f", {len(self.classes)} classes" if self.classes else ""
        basis = f" on {self.split_column!r}" if self.split_column else ""
        lines = [
            f"Data: {self.rows:,} rows, {len(self.schema.names):,} columns; {self.schema.layout}",
            f"Features: {len(self.schema.columns):,} (--drop, --keep)",
            f"Task: {self.task} of {self.schema.target!r}{classes} (--task)",
            self.positive is not None and f"Positive label: {self.positive!r} (--positive)",
            f"Metric: {self.metric} (--metric)",
            self.weight and f"Weights: {self.weight!r} (--weight)",
            f"Folds: {self.n_folds} {self.scheme}{basis} (--folds, --group, --time)",
            f"Sealed: {self.test_rows:,} rows, leaving {self.train_rows:,} to train on (--seed)",
        ]
        return [line for line in lines if line]
