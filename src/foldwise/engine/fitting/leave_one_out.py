"""Answer all the folds of leave-one-out at once, where a shortcut has a closed form."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import repeat
from time import perf_counter

import numpy as np

from foldwise.core.cv.folds import Fold
from foldwise.core.metrics.formulas import MeanLoss
from foldwise.engine.outcome import Batch, Outcome, Work
from foldwise.engine.planning.plan import Node, Plan, grouped
from foldwise.engine.scoring.scoring import BatchScorer
from foldwise.shortcuts import Data, Decline


def closed_forms(scoring: BatchScorer, plan: Plan, folds: Sequence[Fold]) -> Iterator[Batch]:
    """Yield the outcomes that closed forms give. The rest is left for the usual path."""
    problem = scoring.problem
    if problem.train_scores or problem.collect or scoring.weighted is None:
        return
    if len(folds) == folds[0].n_rows and all(
        fold.listed is None and fold.relabel is None for fold in folds
    ):
        for group in grouped(plan.roots.get(False, {})):
            if group[0].step.shortcut and not group[0].children:
                yield from _answer(scoring, group)


def _answer(scoring: BatchScorer, group: list[Node]) -> Iterator[Batch]:
    problem, step, start = scoring.problem, group[0].step, perf_counter()
    responses = scoring.responses(step.estimator)
    assert responses and step.shortcut
    metrics = [m for m in responses.metrics if isinstance(m, MeanLoss) and m.reads != "probability"]
    weights = problem.score_params.get("sample_weight", 1)
    if len(metrics) < len(responses.metrics) or not np.all(weights):
        return
    params = {key: problem.fit_params[name] for key, name in step.route.get("fit", {}).items()}
    data = Data(problem.X, problem.y, params, methods=("predict",))
    try:
        answers = list(step.shortcut.leave_one_out([node.step.estimator for node in group], data))
    except Exception as error:
        if problem.strict and not isinstance(error, Decline):
            raise
        return  # the usual path reports what is wrong
    if not answers or (P := scoring.stack(answers, 0, "predict", metrics[0])) is None:
        return
    table = np.array([metric.row_scores(scoring.target.read_by(metric), P) for metric in metrics])
    seconds, n_folds = (perf_counter() - start) / P.size, P.shape[1]
    batch = Batch.of([])
    make = partial(tuple.__new__, Outcome)  # its own constructor would take most of the time
    for i, answer in enumerate(answers):
        scores = scoring.as_scores(table[:, i])
        for candidate in group[answer.member].candidates:
            constant = repeat(None), repeat(seconds), repeat(0.0)
            columns = repeat(candidate), range(n_folds), scores, *constant, P[i, :, None]
            no_error = repeat(None), repeat(False), repeat(None)
            batch.outcomes.extend(map(make, zip(*columns, *no_error, strict=False)))
    work = Work(type(step.estimator).__name__, True, "a closed form for leave-one-out", True)
    batch.fits[work], batch.served[work] = 1, len(batch.outcomes)
    yield batch
