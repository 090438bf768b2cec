"""Run one plan on one fold, depth first, so that memory holds one branch."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from time import perf_counter
from traceback import format_exc
from typing import Any, cast

import numpy as np

from foldwise import _sklearn
from foldwise._typing import Estimator, Model, Params
from foldwise.engine.copies import copy_rows
from foldwise.engine.fitting.branch import Branch, BranchCache
from foldwise.engine.fitting.early_stopping import fit_with_stopping
from foldwise.engine.fitting.own_cv import inner_folds
from foldwise.engine.outcome import Batch, Outcome, Work
from foldwise.engine.planning.configure import configure
from foldwise.engine.planning.plan import Node, Task, grouped
from foldwise.engine.planning.steps import Step
from foldwise.engine.problem import Problem
from foldwise.engine.scoring.fold_scorer import FoldScorer
from foldwise.engine.scoring.rows import RowSubset
from foldwise.engine.scoring.scoring import BatchScorer
from foldwise.shortcuts import Data, Decline, Predicted

# Answers are scored together until they took this long or hold this many rows.
_BATCH_SECONDS = 0.02
_BATCH_ROWS = 1 << 17

# Called before each fit with its candidates, and whether each, fitted alone, would run that fit.
Announce = Callable[[list[int], bool], None]


@dataclass
class WorkerState:
    """What one worker keeps of a problem from task to task."""

    scoring: BatchScorer
    branches: BranchCache = field(default_factory=BranchCache)
    cache: dict[Hashable, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, problem: Problem) -> "WorkerState":
        """Set up for a problem."""
        return cls(BatchScorer(problem))


class Walk:
    """Iterates over the outcomes of one task, in batches, as they finish."""

    def __init__(
        self, state: WorkerState, task: Task, announce: Announce = lambda *_: None
    ) -> None:
        self.state, self.task, self.announce = state, task, announce
        self.scoring, self.problem, fold = state.scoring, state.scoring.problem, task.fold
        self.train = fold.train
        self.train_rows = RowSubset(self.problem, self.train, fold.relabel)
        self.fold_scorer = FoldScorer(self.scoring, task, self.train_rows)
        split = self.train, fold.test
        redrawn = fold.relabel is not None and not self.problem.revisits_folds
        whole = redrawn and _sklearn.is_permutation(np.concatenate(split), fold.n_rows)
        self.split = split if whole else None
        self.batch = Batch.of([])
        # Why a step that has a shortcut is fitted plainly here.
        self.reasons: dict[int, str] = {}

    def __iter__(self) -> Iterator[Batch]:
        for pairwise, nodes in self.task.plan.roots.items():
            yield from self._descend(nodes, [self._root(pairwise, nodes)])
        self.state.branches.trim()
        if followers := self.task.followers:
            yield Batch.joined(batch for task in followers for batch in Walk(self.state, task))

    def _root(self, pairwise: bool, nodes: Mapping[int, Node]) -> Branch:
        start = perf_counter()
        first = next(iter(nodes.values())).step.estimator if pairwise else None
        root = Branch.root(self.problem, self.task.fold, self.train, first, self.state.branches)
        root.y = self.train_rows.y
        root.fit_params = _sklearn.take_params(self.problem.X, self.problem.fit_params, self.train)
        root.fit_time = (perf_counter() - start) / len(self.task.plan.chains)
        return root

    def _descend(self, nodes: Mapping[int, Node], holder: list[Branch]) -> Iterator[Batch]:
        """Run sibling nodes on a branch, which is handed over in a list so it can be freed."""
        groups = list(grouped(nodes))
        for group in groups:
            last = group is groups[-1]
            if group[0].children and len(group) == 1:
                child = self._only_child(group[0], holder[0])
                if last:
                    holder.clear()
                yield from self._follow(group[0], child)
            elif group[0].children:
                for node, branch in self._transform(group, holder[0]):
                    yield from self._follow(node, [branch])
            else:
                yield from self._finish(group, holder[0])

    def _only_child(self, node: Node, parent: Branch) -> list[Branch | str]:
        return [branch for _, branch in self._transform([node], parent)]

    def _follow(self, node: Node, holder: list[Branch | str]) -> Iterator[Batch]:
        if isinstance(holder[0], str):
            yield self._fail(node, holder[0])
        else:
            yield from self._descend(node.children, cast(list[Branch], holder))

    # Intermediate steps

    def _transform(self, group: list[Node], parent: Branch) -> Iterator[tuple[Node, Branch | str]]:
        """Yield each node with its output, or with the reason why its fit failed."""
        cache, fresh = self.state.branches, []
        for node in group:
            if known := cache.get(parent, node.step):
                yield node, known
            else:
                fresh.append(node)
        waiting, start = dict(enumerate(fresh)), perf_counter()
        for answer in self._answers(fresh, parent, waiting):
            node = fresh[answer.member]
            seconds = (perf_counter() - start) / len(node.candidates)
            branch = parent.then(answer.X, answer.queries, seconds)
            yield node, cache.keep(parent, node.step, branch)
            start = perf_counter()
        for node in waiting.values():
            yield node, self._transform_plainly(node, parent)

    def _transform_plainly(self, node: Node, parent: Branch) -> Branch | str:
        step, start = node.step, perf_counter()
        estimator = self._begin_plain(node)
        lent = parent.lent_to(step)
        X, y, params = lent.X, lent.y, partial(_params, step, lent)
        try:
            with self._inner_folds(step, estimator):
                if step.resamples:
                    X, y = estimator.fit_resample(X, y, **params("fit_resample"))
                elif hasattr(estimator, "fit_transform"):
                    X = estimator.fit_transform(X, y, **params("fit_transform"))
                else:
                    X = estimator.fit(X, y, **params("fit")).transform(X)
        except Exception:
            return self._failure()
        # What the step wrote into its target or weights reaches the steps below, as in a pipeline.
        branch = lent.then(X, lent.queries, (perf_counter() - start) / len(node.candidates))
        if step.resamples:
            branch.y, branch.resampled = y, True
        if self.task.plan.chains[node.candidates[0]].inspected:
            branch.fitted = (*parent.fitted, estimator)
            return branch
        start = perf_counter()
        try:
            if not step.resamples:
                # The output may be the training rows themselves, which are a query too.
                own = [copy_rows(q, step.read_only) if q is lent.X else q for q in lent.queries]
                branch.queries = list(map(estimator.transform, own))
        except Exception as error:
            branch.queries, branch.broken = [], error
        branch.score_time += (perf_counter() - start) / len(node.candidates)
        return self.state.branches.keep(parent, step, branch)

    # Final steps

    def _finish(self, group: list[Node], branch: Branch) -> Iterator[Batch]:
        waiting, start = dict(enumerate(group)), perf_counter()
        answers: list[Predicted] = []

        def scored() -> Batch:
            model, now = group[0].step.estimator, perf_counter()
            return self._flush(
                self.fold_scorer.score_answers(group, answers, model, branch, now - start, now)
            )

        for answer in self._answers(group, branch, waiting):
            answers.append(answer)
            full = len(answers) * self.fold_scorer.n_rows > _BATCH_ROWS
            if full or perf_counter() - start > _BATCH_SECONDS:
                yield scored()
                answers, start = [], perf_counter()
        if answers:
            yield scored()
        for node in waiting.values():
            yield self._finish_plainly(node, branch)

    def _finish_plainly(self, node: Node, branch: Branch) -> Batch:
        step, start = node.step, perf_counter()
        model = self._begin_plain(node)
        branch = branch.lent_to(step)
        data = (branch.X,) if branch.y is None and not branch.depth else (branch.X, branch.y)
        watcher = self.task.watchers.get(node.candidates[0], nullcontext)
        try:
            with watcher(model):
                if step.stops and branch.y is not None:
                    cv = self.problem.cv.subset(self.train)
                    fit_with_stopping(model, branch.X, branch.y, branch.fit_params, cv)
                else:
                    with self._inner_folds(step, model):
                        model.fit(*data, **_params(step, branch, "fit"))
        except Exception:
            return self._fail(node, self._failure(), perf_counter() - start)
        return self._flush(
            self.fold_scorer.score_model(node, model, branch, perf_counter() - start)
        )

    # Both

    def _answers(
        self, group: list[Node], branch: Branch, waiting: dict[int, Node]
    ) -> Iterator[Any]:
        """Yield what the group's shortcut can answer, and strike it from `waiting`."""
        if not group:
            return
        step, final = group[0].step, not group[0].children
        shortcut = step.shortcut
        if not shortcut:
            return
        reason = "a worker was lost during the shared fit" if not self.task.shortcuts else None
        if len(group) == 1 and not shortcut.pays_alone:
            reason = "no other candidate could share its fit"
        if final and self.fold_scorer.has_other_target(branch):
            reason = "a step has overwritten the training target, which is scored"
        if not reason and not branch.broken:
            responses = self.scoring.responses(step.estimator) if final else None
            # One shared fit is not many if it writes, so such code is watched on a copy.
            writer = next((node.step for node in group if not node.step.read_only), None)
            lent = branch.lent_to(writer) if writer else branch
            data = Data(
                lent.X,
                lent.y,
                _params(step, lent, "fit" if final else "fit_transform"),
                lent.queries,
                tuple(dict.fromkeys(responses.methods)) if responses else (),
                lent.memo,
                self.state.cache,
                None if branch.resampled else self.split,
            )
            work = Work(type(step.estimator).__name__, final, shortcut.shares, shortcut=True)
            candidates = [candidate for node in group for candidate in node.candidates]
            self.announce(candidates, False)
            try:
                for answer in shortcut.answer([node.step.estimator for node in group], data):
                    if (
                        isinstance(answer, Predicted)
                        and set(data.methods) - answer.outputs[0].keys()
                    ):
                        raise Decline("the scorer needs a method that the shortcut lacks")
                    if writer and not lent.is_unchanged_copy_of(branch):
                        raise Decline("it writes into its input")
                    self.batch.fits[work] += shortcut.fits_each or len(waiting) == len(group)
                    self.batch.served[work] += len(waiting.pop(answer.member).candidates)
                    yield answer
                    if not final:  # the steps below have announced their own fits since
                        self.announce(candidates, False)
            except Decline as decline:
                reason = str(decline)
            except Exception as error:
                if self.problem.strict:
                    raise
                reason = f"the shared fit raised {type(error).__name__}"
        for node in waiting.values():
            self.reasons[node.step.key] = reason or "the shared fit could not match it exactly"

    def _begin_plain(self, node: Node) -> Model:
        step = node.step
        reason = self.reasons.get(step.key, step.reason)
        work = Work(type(step.estimator).__name__, not node.children, reason, shortcut=False)
        self.batch.fits[work] += 1
        self.batch.served[work] += len(node.candidates)
        self.announce(node.candidates, True)
        return configure(*step.recipe)

    def _inner_folds(self, step: Step, estimator: Estimator) -> AbstractContextManager[None]:
        if not step.has_own_cv:
            return nullcontext()
        return inner_folds(estimator, self.problem.cv, self.train)

    def _failure(self) -> str:
        """Describe the exception being handled, or raise it if the user asked for that."""
        if self.problem.error_score == "raise":
            raise
        return format_exc()

    def _fail(self, node: Node, error: str, seconds: float = 0.0) -> Batch:
        failed = partial(Outcome, fold=self.task.index, test=None, fit_time=seconds, error=error)
        return self._flush([failed(candidate) for candidate in node.candidates])

    def _flush(self, outcomes: list[Outcome]) -> Batch:
        batch, self.batch = self.batch._replace(outcomes=outcomes), Batch.of([])
        return batch


def _params(step: Step, branch: Branch, method: str) -> Params:
    """Return the fit parameters that one of a step's methods takes."""
    names = step.route.get(method, {})
    return {keyword: branch.fit_params[name] for keyword, name in names.items()}
