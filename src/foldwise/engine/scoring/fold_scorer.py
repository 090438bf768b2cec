"""Turn one fold's fitted models, and its shortcuts' answers, into outcomes."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from time import perf_counter
from typing import cast

from sklearn.base import is_classifier

from foldwise._typing import Model, Samples, Scores
from foldwise.engine.copies import copy_rows, own_copy, same_rows
from foldwise.engine.fitting.branch import Branch
from foldwise.engine.outcome import Outcome
from foldwise.engine.planning.pipelines import assemble
from foldwise.engine.planning.plan import Node, Task
from foldwise.engine.scoring.rows import RowSubset
from foldwise.engine.scoring.scoring import BatchScorer
from foldwise.engine.scoring.stand_ins import BrokenModel, StandIn
from foldwise.shortcuts import Predicted


class FoldScorer:
    """Scores one task's candidates on the held-out rows and, if asked, the training rows."""

    def __init__(self, scoring: BatchScorer, task: Task, train: RowSubset) -> None:
        self.scoring, self.problem, self.task, self.train = scoring, scoring.problem, task, train
        self.scored = [RowSubset(self.problem, task.fold.test, task.fold.relabel)]
        if (second := task.fold.second_test) is not None:
            self.scored.append(RowSubset(self.problem, second, None))
        elif self.problem.train_scores:
            self.scored.append(train)
        self.n_rows = sum(len(rows.target_rows) for rows in self.scored)

    def score_model(
        self, node: Node, model: Model, branch: Branch, seconds: float
    ) -> list[Outcome]:
        """Score a fitted model, whose fit took `seconds`."""
        start = perf_counter()
        inspected = self.task.plan.chains[node.candidates[0]].inspected
        scored = self.scored
        if self.has_other_target(branch):
            scored = [scored[0], copy.copy(self.train)]
            scored[1].y = branch.y
        elif not inspected and (answer := self._predict(node, model, branch)):
            return self.score_answers([node], [answer], model, branch, seconds, start)
        return [
            self._whole(candidate, *self._lent(node, candidate, model, branch), scored, seconds)
            for candidate in node.candidates
        ]

    def _lent(
        self, node: Node, candidate: int, model: Model, branch: Branch
    ) -> tuple[Model, Branch]:
        """Copy what other candidates need too, if scoring this one may write into it."""
        trusted, alone = self.scoring.trusted, len(node.candidates) == 1
        steps = self.task.plan.chains[candidate].steps
        is_own_copy = alone and not node.step.read_only
        if not (is_own_copy or (trusted and all(step.read_only for step in steps))):
            branch = replace(branch, queries=list(map(copy_rows, branch.queries)))
        if trusted:
            return model, branch
        return model if alone else own_copy(model), replace(branch, fitted=own_copy(branch.fitted))

    def has_other_target(self, branch: Branch) -> bool:
        """Tell whether training scores must read a target that was written into, as they would."""
        scored = self.scored[-1] is self.train and not branch.resampled
        return scored and not same_rows(branch.y, self.train.y)

    def _predict(self, node: Node, model: Model, branch: Branch) -> Predicted | None:
        """Predict once for all metrics. None leaves any failure for the scorer to report."""
        responses = self.scoring.responses(model)
        if branch.broken or responses is None:
            return None
        methods = dict.fromkeys(responses.methods)
        read_only = node.step.read_only or len(methods) == 1  # the rows are this fit's own
        try:
            outputs = [
                {method: getattr(model, method)(copy_rows(rows, read_only)) for method in methods}
                for rows in branch.queries
            ]
            labelled = is_classifier(model) or hasattr(model, "classes_")
            return Predicted(0, outputs, model.classes_ if labelled else None)
        except Exception:
            return None

    def score_answers(
        self,
        group: list[Node],
        answers: list[Predicted],
        model: Model,
        branch: Branch,
        seconds: float,
        start: float,
    ) -> list[Outcome]:
        """Score the predictions of one shared fit, and divide its `seconds` among them.

        Their scoring began at `start`.
        """
        if collect := self.problem.collect:
            return [
                Outcome(
                    candidate,
                    self.task.index,
                    None,
                    collected=collect(cast(Model, StandIn.of(model, answer, 0)), None),
                )
                for answer in answers
                for candidate in group[answer.member].candidates
            ]
        test, kept = self.scoring.score_predictions(model, answers, 0, self.scored[0])
        served = sum(len(group[answer.member].candidates) for answer in answers)
        fit_time = branch.fit_time + seconds / served
        score_time = branch.score_time + (perf_counter() - start) / served
        train: Sequence[Scores | None] = [None] * len(answers)
        if len(self.scored) > 1:
            train = self.scoring.score_predictions(model, answers, 1, self.scored[1])[0]
        if kept is not None and self.task.kept is not None:
            kept = kept[:, self.task.kept] if len(self.task.kept) else None
        predictions = [None] * len(answers) if kept is None else kept
        return [
            Outcome(
                candidate, self.task.index, test[i], train[i], fit_time, score_time, predictions[i]
            )
            for i, answer in enumerate(answers)
            for candidate in group[answer.member].candidates
        ]

    def _whole(
        self, candidate: int, model: Model, branch: Branch, subsets: list[RowSubset], seconds: float
    ) -> Outcome:
        """Hand the scorer a real fitted estimator and the rows that it takes."""
        chain, start = self.task.plan.chains[candidate], perf_counter()
        if chain.inspected and chain.paths != ((),):
            fitted = dict(zip(chain.paths, [*branch.fitted, model], strict=True))
            model = assemble(self.problem.estimator, chain.params, fitted)
        queries: Sequence[Samples | None]
        if branch.broken:
            model, queries = (
                cast(Model, BrokenModel(model, branch.broken)),
                [None] * len(self.scored),
            )
        else:
            queries = branch.queries
        scored = zip(queries, subsets, strict=True) if self.problem.scorer is not None else ()
        test, train, *_ = *(self.scoring.score_model(model, *each) for each in scored), None, None
        times = branch.fit_time + seconds, branch.score_time + perf_counter() - start
        collected = self.problem.collect and self.problem.collect(model, queries[0])
        return Outcome(candidate, self.task.index, test, train, *times, collected=collected)
