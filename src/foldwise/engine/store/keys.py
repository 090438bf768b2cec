"""Name each evaluation by all that could change it, and keep it in a store under that name."""

import secrets
import warnings
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from hashlib import blake2b
from math import inf
from weakref import WeakKeyDictionary

from foldwise._identity import code_in
from foldwise._sklearn import is_default_scorer, scorers_by_name
from foldwise._typing import Array
from foldwise.core.cv.folds import Fold
from foldwise.core.metrics.scorers import deciding_metric
from foldwise.engine.code.fingerprint import Fingerprinter, Unidentifiable
from foldwise.engine.code.origin import users_module
from foldwise.engine.evaluations import Evaluations
from foldwise.engine.outcome import Outcome
from foldwise.engine.planning.steps import Chain, Step
from foldwise.engine.problem import EngineOptions, Problem
from foldwise.engine.scoring.scoring import FailedScore
from foldwise.engine.store.database import Store
from foldwise.engine.store.spot_check import still_holds

_KEPT = ("test", "train", "fit_time", "score_time", "error", "timed_out")


class ProblemStore:
    """The store, as one problem uses it."""

    def __init__(self, problem: Problem, options: EngineOptions) -> None:
        assert options.store is not None
        self.problem, self.timeout = problem, options.fit_timeout or inf
        self.store = Store(options.store)
        self._fingerprinter = Fingerprinter()
        # The versions that the keys rest on, so far.
        self.libraries = self._fingerprinter.libraries
        self._steps: dict[Step, bytes | None] = {}
        self._users_code: dict[Step, frozenset[Hashable]] = {}
        # Results of a user's code name the run that stored them: each may have had other state.
        self._run = secrets.token_hex(4)
        self._holds: dict[Hashable, bool] = {}
        self._tables: WeakKeyDictionary[Evaluations, tuple[list[bytes | None], list[bytes]]]
        self._tables = WeakKeyDictionary()
        # The default scorer holds the estimator, whose settings each candidate overrides.
        scorers = {
            name: "score" if is_default_scorer(scorer) else scorer
            for name, scorer in scorers_by_name(problem.scorer).items()
        }
        kept = deciding_metric(scorers, problem.requested_metric)
        self._problem = self._identify(
            (problem.X, problem.y, problem.cv.groups, problem.fit_params, problem.score_params),
            (type(problem.scorer), scorers, problem.error_score, problem.train_scores),
            (kept if problem.keeps_predictions else None, problem.cv.ordered, problem.config),
        )
        self._has_users_code = bool(self._fingerprinter.modules)

    def _identify(self, *values: object) -> bytes | None:
        try:
            return self._fingerprinter.of(values)
        except Unidentifiable as error:
            warnings.warn(
                f"Results that depend on {error} are not stored, since a later run could not "
                "tell whether it has changed. Use an object that can be pickled.",
                stacklevel=2,
            )
            return None

    def _candidate(self, chain: Chain) -> bytes | None:
        for step in chain.steps:
            if step not in self._steps:
                cv = self.problem.cv  # a step that splits its rows again reads more of the plan
                plan = [(cv.times, cv.gap, cv.divides_groups)] * (step.stops or step.has_own_cv)
                self._steps[step] = self._identify(
                    step.estimator, step.route, step.resamples, *plan
                )
                self._users_code[step] = _users_code(step)
        parts = [self._problem, *(self._steps[step] for step in chain.steps)]
        if chain.inspected:  # the scorer sees the step names and the skipped steps too
            parts.append(self._identify(self.problem.estimator, chain.params))
        if None in parts:
            return None
        return blake2b(
            b"".join(filter(None, parts)) + bytes([chain.pairwise]), digest_size=16
        ).digest()

    def _fold(self, fold: Fold) -> bytes:
        second = [] if fold.second_test is None else [fold.second_test]
        return self._fingerprinter.of((fold.listed, fold.test, fold.relabel, *second))

    def _keys(self, table: Evaluations) -> tuple[list[bytes | None], list[bytes]]:
        """Return the halves of the cells' keys: by candidate and by fold."""
        if table not in self._tables:
            folds = [self._fold(fold) for fold in table.folds]
            self._tables[table] = [], folds
        candidates, folds = self._tables[table]
        candidates += map(self._candidate, table.chains[len(candidates) :])
        return candidates, folds

    def restore(
        self,
        table: Evaluations,
        rows: Array,
        columns: Sequence[int],
        compute: Callable[[Outcome], Outcome],
    ) -> list[Outcome]:
        """Return the stored outcomes of the missing cells among these.

        Where a user's code is involved, `compute` spot-checks each run's results of that code.
        """
        if self.problem.collect:
            return []
        candidates, folds = self._keys(table)
        found: dict[Hashable, list[Outcome]] = defaultdict(list)
        for column in columns:
            cells: dict[bytes, list[int]] = {}
            for row in rows[~table.done[rows, column]].tolist():
                if (key := candidates[row]) is not None:
                    cells.setdefault(folds[column] + key, []).append(row)
            kept = table.predictions.kept(column)
            needed = len(table.folds[column].test if kept is None else kept)
            for key, fields, predictions in self.store.read(list(cells)):
                if fields.pop("timeout", inf) < self.timeout:
                    continue  # it may finish now
                if predictions is None or len(predictions) >= needed:
                    predictions = table.predictions.thinned(column, predictions)
                    run, code = fields.pop("run", None), self._code_of(table.chains[cells[key][0]])
                    found[(run, code) if code and run != self._run else None] += [
                        Outcome(row, column, predictions=predictions, **fields)
                        for row in cells[key]
                    ]
        for source, outcomes in found.items():
            scored = [outcome for outcome in outcomes if not outcome.timed_out]
            if source and scored and source not in self._holds:
                self._holds[source] = still_holds(scored, compute)
        return [
            each for source, own in found.items() if self._holds.get(source, True) for each in own
        ]

    def _code_of(self, chain: Chain) -> Hashable:
        """Return what stands for the user's code behind a candidate's scores, or None."""
        code = frozenset().union(*(self._users_code[step] for step in chain.steps))
        return code or self._has_users_code or None

    def save(self, table: Evaluations, outcomes: Sequence[Outcome]) -> None:
        """Keep outcomes. Of failures only timeouts are kept: the others may not happen again."""
        candidates, folds = self._keys(table)
        entries = []
        for outcome in outcomes:
            key = candidates[outcome.candidate]
            if key is not None and (outcome.timed_out or self._was_scored(outcome)):
                fields = {name: getattr(outcome, name) for name in _KEPT}
                fields |= {"timeout": self.timeout} if outcome.timed_out else {}
                fields |= (
                    {"run": self._run} if self._code_of(table.chains[outcome.candidate]) else {}
                )
                entries.append((folds[outcome.fold] + key, fields, outcome.predictions))
        self.store.write(entries)

    @staticmethod
    def _was_scored(outcome: Outcome) -> bool:
        sides = [outcome.test, *([] if outcome.train is None else [outcome.train])]
        scores = [
            s for side in sides for s in (side.values() if isinstance(side, dict) else [side])
        ]
        failed = FailedScore in map(type, scores)
        return not failed and all(isinstance(each, int | float) and each == each for each in scores)

    def close(self) -> None:
        """Close the store."""
        self.store.close()


def _users_code(step: Step) -> frozenset[Hashable]:
    """Return a user's classes and the code of their functions, which closures have in common."""
    found = () if step.trusted else filter(users_module, code_in(step.estimator))
    return frozenset(getattr(each, "__code__", each) for each in found)
