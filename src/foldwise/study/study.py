"""A study: a sealed test set, fixed folds, every search made on them, and the winner."""

import os
import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property
from time import perf_counter
from typing import TYPE_CHECKING, Any, Self

import pandas as pd
from joblib import effective_n_jobs
from sklearn.pipeline import Pipeline

from foldwise._typing import Estimator, FilePath, Json, Model, Progress, Samples, SearchSpace
from foldwise.analysis.verdict import Verdict
from foldwise.analysis.wording import Readable, TextTable
from foldwise.core.cv.plan import CVPlan
from foldwise.core.results.archive import save_results
from foldwise.engine.executors.thread import blas_limit, openmp_limit
from foldwise.engine.problem import EngineOptions
from foldwise.errors import InputError
from foldwise.reporting.record import Record
from foldwise.study import summary
from foldwise.study.predictions import predict_rows, with_keys
from foldwise.study.record import study_record
from foldwise.study.searches.arguments import check_search, read_requests
from foldwise.study.searches.request import StudySearch
from foldwise.study.storage import winner
from foldwise.study.storage.creation import create_study
from foldwise.study.storage.folder import SEALED, STORE, TRAIN, Folder
from foldwise.study.storage.history import History
from foldwise.study.storage.kept_code import with_its_code
from foldwise.study.storage.rows import StudyRows, read_plan, read_rows
from foldwise.study.test_evaluation import TestResult, open_test, recorded_result
from foldwise.table import Design
from foldwise.table.reading.grid import Source

if TYPE_CHECKING:
    from distributed import Client


class Study(Readable):
    """A folder that holds a sealed test set, the folds, every search and the winner.

    Start with `create` or `open`, and print it to see where it stands.

    Attributes
    ----------
    path : pathlib.Path
    design : Design
        What was decided about the data, and the findings behind it.
    """

    def __init__(self, path: FilePath) -> None:
        self._folder = Folder(path)
        with self._folder.ledger() as ledger:
            self._origin = ledger.all("study")["design"]
        self.path, self.design = self._folder.path, Design.from_dict(self._origin["design"])
        self._known: History | None = None
        self._models: dict[object, Model] = {}

    @classmethod
    def create(cls, path: FilePath, data: Source, target: str | Samples, **options: Any) -> Self:
        """Check the data and seal a test set, or continue the same study if it is there already.

        Parameters
        ----------
        path : path
            The study's folder.
        data : path, data frame or array
        target : str or array-like of shape (rows,)
            A column, or its values.
        **options
            Those of `foldwise.table.Options`, such as ``metric``, ``folds``, ``group`` or
            ``drop``. ``group``, ``time`` and ``weight`` take a column or its values.

        Returns
        -------
        Study
        """
        create_study(Folder(path), data, target, options)
        return cls(path)

    @classmethod
    def open(cls, path: FilePath) -> Self:
        """Return the study in a folder. Nothing is unpickled until its model is needed."""
        return cls(path)

    def search(
        self,
        estimator: Estimator | str | Sequence[str] | None = None,
        grid: SearchSpace | None = None,
        *,
        models: str | Sequence[str] | None = None,
        config: FilePath | None = None,
        time_budget: float | None = None,
        nested: bool = False,
        n_jobs: int | None = -1,
        client: "Client | None" = None,
        fit_timeout: float | None = None,
        progress: Progress = "auto",
        spent: float = 0.0,
    ) -> Self:
        """Add a search to the study, and refit the winner. One that was made already is skipped.

        Parameters
        ----------
        estimator : estimator, search object, or names of families, optional
            By default, the families that suit the data.
        grid : dict or list of dict, optional
            The estimator's parameters. With distributions the search is Bayesian.
        models : str or list of str, optional
            From linear, svm, neighbors, forest, boosting, lightgbm and xgboost.
        config : path, optional
            A TOML file of searches.
        time_budget : float, optional
            Seconds for all of it. The families are tuned until they are used up.
        nested : bool, default=False
            Also cross-validate the search as a whole.
        n_jobs, client, fit_timeout, progress
            As in `foldwise.GridSearchCV`; all cores by default.
        spent : float, default=0
            Seconds of the budget that go to something else.

        Returns
        -------
        self
        """
        start = perf_counter() - spent
        check_search(models, config, time_budget, nested, n_jobs, fit_timeout)
        options = EngineOptions(n_jobs, True, self.path / STORE, fit_timeout, client, progress)
        requests = read_requests(self._train, estimator, grid, models, config, time_budget)
        made = self._history().searches
        requests = [request.as_made_in(made) for request in requests]
        waiting = [
            each
            for each in requests
            if made.keys().isdisjoint([each.key, each.timed_out_key(fit_timeout)])
        ]
        with ExitStack() as limits:
            for limit in () if n_jobs in (None, -1) else (blas_limit, openmp_limit):
                limits.enter_context(limit(effective_n_jobs(n_jobs)))
            for done, request in enumerate(waiting):
                left = time_budget and max(start + time_budget - perf_counter(), 0.01)
                self._run(request, options, left and left / (len(waiting) - done))
            for request in requests if nested else ():
                self._nest(request, options)
            self._winner(self._searched())
        return self

    def _nest(self, request: StudySearch, options: EngineOptions) -> None:
        if request.key not in self._history().nested:
            entry = request.nest(options)
            with self._folder.ledger(write=True) as ledger:
                ledger.add("nested", request.key, entry)

    def _run(self, request: StudySearch, options: EngineOptions, budget: float | None) -> None:
        results, entry = request.run(options, budget)
        key, flags, limit = request.key, request.flags, options.fit_timeout
        if entry.pop("timed_out"):
            key, flags = (
                request.timed_out_key(limit),
                flags and flags + f" --fit-timeout {limit}" * bool(limit),
            )
        entry |= {"versions": winner.versions(entry), "flags": flags}
        with self._folder.ledger(write=True) as ledger:
            ledger.add("search", key, entry, save_results(results))

    def verdict(self) -> Verdict:
        """Return the verdict on every candidate so far, with the findings about the data."""
        return self._searched().verdict(self.design.findings)

    def leaderboard(self) -> pd.DataFrame:
        """Return a data frame of each family's best candidate, the winner first."""
        return pd.DataFrame(summary.leaderboard(self._searched().results))

    @property
    def model(self) -> Pipeline:
        """The winner, a pipeline fitted on all training rows. An upgrade makes it refit."""
        return self._winner(self._searched())

    def _winner(self, history: History) -> Model:
        key = history.winning_key
        entry = with_its_code(history.searches[key])
        if (name := (key, entry.get("copied"))) not in self._models:
            if (model := winner.load_winner(self._folder, key, entry)) is None:
                model = winner.refit_winner(entry, self._train)
                if os.access(self.path, os.W_OK):
                    winner.save_winner(self._folder, key, entry, model, len(history.searches))
            self._models = {name: model}
        return self._models[name]

    def test(self) -> TestResult:
        """Score the winner on the sealed rows. Asking again returns the recorded result."""
        while not (history := self._searched()).current_opening:
            sealed = read_rows(self._folder, SEALED, self.design)
            entry = open_test(self._winner(history), sealed, history.verdict())
            entry["findings"] += self._origin["test_findings"]
            entry |= {"searches": len(history.searches), "winner": history.winning_key}
            with self._folder.ledger(write=True) as ledger:
                if len(ledger.all("search")) == entry["searches"]:
                    ledger.add("test", str(entry["searches"]), entry)
        return recorded_result(self.design, history)

    def predict(self, data: Source, **reading: Any) -> pd.DataFrame:
        """Predict new rows. What is odd about them is warned of.

        Parameters
        ----------
        data : path, data frame or array
        **reading
            ``header``, ``sheet``, ``encoding``, ``decimal`` and ``dates``, for a file.

        Returns
        -------
        pandas.DataFrame
            A row for each input row: ``prediction``, and ``probability_<label>`` for each class.
            A frame keeps its index, and a file's identifiers come first.
            ``attrs["findings"]`` has the warnings as data, and any ``test-reopened``.
        """
        history = self._searched()
        new = self.design.schema.read(data, **reading)
        frame = predict_rows(self._winner(history), self.design, new.X)
        if isinstance(data, pd.DataFrame | pd.Series):
            frame.index = data.index
        elif isinstance(data, str | os.PathLike):
            frame = with_keys(frame, self.design, new.table)
        frame.attrs["findings"] = [each.to_dict() for each in new.findings + history.reopening()]
        for finding in new.findings:
            warnings.warn(str(finding), stacklevel=2)
        return frame

    def to_dict(self) -> Json:
        """Return the object that ``foldwise show --json`` prints."""
        return summary.as_data(self.design, self._history())

    def blocks(self) -> list[str | TextTable]:
        """Return the decisions about the data, then the results."""
        return [*summary.design_blocks(self.design), *self.results()]

    def results(self) -> list[str | TextTable]:
        """Return the verdict, the leaderboard and the test result, as paragraphs and tables."""
        return summary.as_blocks(self.design, self._history())

    def record(self) -> Record:
        """Return all that a report shows, as plain data. Nothing is unpickled."""
        return study_record(self._folder, self._origin, self._train, self._searched())

    def _repr_html_(self) -> str:
        if not self._history().searches:
            return super()._repr_html_()
        from foldwise.reporting.page.page import summary_html

        return summary_html(self.record())

    @cached_property
    def _train(self) -> StudyRows:
        return read_rows(self._folder, TRAIN, self.design)

    @cached_property
    def _cv(self) -> CVPlan:
        return read_plan(self._folder, self.design)

    def _history(self) -> History:
        with self._folder.ledger() as ledger:
            self._known = History.read(ledger, self._cv, self._known)
        return self._known

    def _searched(self) -> History:
        if not (history := self._history()).searches:
            raise InputError(
                f"No search has finished in {self._folder.name}. Run 'foldwise run' or "
                "Study.search first; an interrupted one resumes."
            )
        return history
