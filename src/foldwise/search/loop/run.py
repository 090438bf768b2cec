"""What one search has evaluated, round by round, and who wins it."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np
from sklearn.base import is_classifier
from sklearn.exceptions import UndefinedMetricWarning

from foldwise import _sklearn
from foldwise._typing import Array, CVResults, Floats, Params, RefitRule
from foldwise.analysis.simplicity import Simplest
from foldwise.core.metrics.metric import Metric
from foldwise.core.metrics.scorers import metric_of
from foldwise.core.results.ranking import ScoreTable, mean_where, std_where
from foldwise.core.results.results import SearchResults
from foldwise.engine.evaluations import Evaluations
from foldwise.engine.notices import CaughtWarning, last_error
from foldwise.engine.problem import Problem
from foldwise.engine.sharing import Sharing
from foldwise.errors import InputError


@dataclass(eq=False)
class SearchRun:
    """The record of one search. ``cv_results_`` and `SearchResults` are both made from it.

    Attributes
    ----------
    warnings : Counter
        Those that the fits gave.
    may_skip : bool
        Whether racing or a budget could leave folds out.
    tables : list of Evaluations
        One for each round. Candidates are numbered through all of them.
    columns : dict of list
        What the proposer says of each candidate, such as halving's ``"iter"``.
    winner : int or None
    """

    problem: Problem
    sharing: Sharing
    warnings: Counter[CaughtWarning]
    may_skip: bool
    tables: list[Evaluations] = field(default_factory=list)
    columns: dict[str, list[object]] = field(default_factory=dict)
    winner: int | None = None

    @property
    def params(self) -> list[Params]:
        """Each candidate's hyperparameters."""
        return [params for table in self.tables for params in table.params]

    def _joined(self, name: str) -> Array:
        return np.concatenate([getattr(table, name) for table in self.tables])

    def _scores(self, name: str, side: str) -> Floats:
        return np.concatenate([table.scores(name, side) for table in self.tables])

    def ranking(self, name: str | None = None) -> ScoreTable:
        """Return one metric's scores with their ranking; by default, the deciding one's."""
        scores = self._scores(name or self.tables[0].deciding_name, "test")
        rounds = np.asarray(self.columns.get("iter", np.zeros(len(scores), np.intp)))
        return ScoreTable(scores, self._joined("done"), self._joined("failed"), rounds)

    def cv_results(self) -> CVResults:
        """Return scikit-learn's columns. Means and deviations cover the folds that were seen."""
        done = self._joined("done")
        results: CVResults = {name: np.asarray(column) for name, column in self.columns.items()}

        def summarise(name: str, values: Floats) -> None:
            results[f"mean_{name}"] = mean_where(values, done)
            results[f"std_{name}"] = std_where(values, done)

        for name in ("fit_time", "score_time"):
            summarise(name, self._joined(name))
        results.update(_sklearn.param_columns(params := self.params), params=params)
        for name in self.tables[0].names:
            for side in ("test", "train")[: 1 + self.problem.train_scores]:
                key, scores = f"{side}_{name}", self._scores(name, side)
                results.update({f"split{i}_{key}": column for i, column in enumerate(scores.T)})
                summarise(key, scores)
                if side == "test":
                    results[f"rank_{key}"] = self.ranking(name).ranks
        if self.may_skip or not done.all():
            results["n_folds"] = done.sum(axis=1)
        return results

    def results(self) -> SearchResults:
        """Return the deciding metric's results. Until a winner is chosen, rank 1 stands in."""
        ranking, name = self.ranking(), self.tables[0].deciding_name
        winner = int(ranking.ranks.argmin()) if self.winner is None else self.winner
        owners = np.repeat(np.arange(len(self.tables)), [len(each.chains) for each in self.tables])
        table, on_folds = self.tables[owners[winner]], owners == owners[winner]
        predictions = table.out_of_fold(range(len(table.chains)), range(len(table.folds)))
        lengths = [np.nan_to_num(each.finished).max() for each in self.tables]
        causes = [""] * len(owners)
        for each, start in zip(
            self.tables, np.searchsorted(owners, range(len(lengths))), strict=True
        ):
            for (row, _), error in each.errors.items():
                causes[start + row] = causes[start + row] or last_error(error)
        return replace(
            SearchResults.of(ranking, self.params, table.cv),
            metric=Metric(name),
            winner=winner,
            train_scores=self._scores(name, "train"),
            causes=causes,
            fit_time=mean_where(self._joined("fit_time"), ranking.done),
            finished=np.fmax.reduce(self._joined("finished"), 1) + np.cumsum([0, *lengths])[owners],
            on_folds=on_folds,
            out_of_fold=predictions and predictions.among(on_folds),
        )

    def choose(self, rule: RefitRule | None) -> int:
        """Choose the winner: rank 1, or what a rule prefers among those that saw every fold."""
        table = self.tables[-1]
        is_custom = rule is not None and not isinstance(rule, Simplest)
        means = [table.scores(name).mean(axis=1) for name in (table.names if is_custom else [None])]
        if not np.isfinite(np.array(means)).any():
            raise InputError(
                f"No candidate has a finite score, so none can be chosen. {self._why()}"
            )
        if rule is None:
            self.winner = int(self.ranking().ranks.argmin())
        elif isinstance(rule, Simplest):
            self.winner = rule.choose(self.results())
        else:  # a user's rule may know better what to make of failures
            rows, columns = np.flatnonzero(self._joined("done").all(axis=1)), self.cv_results()
            if len(rows) < len(params := columns["params"]):
                columns = {k: np.asanyarray(v)[rows] for k, v in columns.items() if k != "params"}
                columns["params"] = [params[row] for row in rows]
            self.winner = int(rows[_sklearn.apply_refit_rule(rule, columns)])
        return self.winner

    def _why(self) -> str:
        """Give the first cause of a missing score, and the remedy that the folds suggest."""
        table = self.tables[-1]
        failures = [w.message for w in self.warnings if w.filename == _sklearn.SCORING_FILE]
        undefined = [
            w.message for w in self.warnings if issubclass(w.category, UndefinedMetricWarning)
        ]
        causes = [*map(last_error, [*table.errors.values(), *failures]), *undefined]
        labels = table.scoring.target.labels if is_classifier(self.problem.estimator) else None
        scorer = table.scoring.scorers.get(table.deciding_name)
        remedy = "Set error_score='raise' to see the first failure in full."
        if labels and 1 not in labels[0].tolist() and metric_of(scorer, None).needs_positive_class:
            remedy = (
                "Name the positive class with make_scorer(..., pos_label=...), or use f1_macro."
            )
        elif min(len(fold.test) for fold in table.folds) == 1:
            remedy = (
                "A fold holds out a single row, as in leave-one-out, where R2 and ranking metrics "
                "are undefined. Use scoring='neg_mean_squared_error' or 'accuracy', or larger "
                "folds."
            )
        elif labels and any(
            len(np.unique(labels[1][rows])) < len(labels[0])
            for each in table.cv.split()
            for rows in each
        ):
            remedy = "A fold lacks a class: use fewer, stratified or shuffled folds."
        return f"{causes[0] if causes else 'The scorer returned NaN.'} {remedy}"
