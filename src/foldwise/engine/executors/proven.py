"""Run tasks only where the user's code, and the state that it reads, are the caller's."""

import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import replace

from foldwise._identity import is_library_code
from foldwise.engine.code.proof import CodeReader, OtherCode, Proof
from foldwise.engine.code.shipping import can_be_copied, new_copy
from foldwise.engine.executors import executor_for
from foldwise.engine.executors._base import Executor
from foldwise.engine.fitting.walk import WorkerState
from foldwise.engine.outcome import Batch
from foldwise.engine.planning.plan import Task
from foldwise.engine.planning.steps import Step
from foldwise.engine.problem import EngineOptions


class ProvenExecutor(Executor):
    """Workers that fail the proof get a copy of the user's modules; failing that, none is used.

    `libraries` holds the versions that workers must have too, and may grow.
    """

    def __init__(
        self, state: WorkerState, options: EngineOptions, libraries: Mapping[str, str]
    ) -> None:
        self.state, self.options, self.libraries = state, options, libraries
        self._executor = executor_for(state, options)
        self._reader = CodeReader()
        self._steps: dict[Step, None] = {}
        if not is_library_code(state.scoring.problem.code):
            self._reader.read(state.scoring.problem.code)

    def run(self, tasks: list[Task]) -> Iterator[Batch]:
        """Yield outcomes as they finish."""
        plans = {id(task.plan): task.plan for task in tasks}.values()
        for step in (s for plan in plans for chain in plan.chains.values() for s in chain.steps):
            if not step.trusted and step not in self._steps:
                self._steps[step] = None
                self._reader.read(step.estimator)
        done: set[tuple[int, int]] = set()
        while tasks:
            try:
                with closing(self._executor.run(self._with_proof(tasks))) as batches:  # type: ignore[type-var]
                    for batch in batches:
                        done |= batch.cells
                        yield batch
                return
            except OtherCode as difference:
                self._fall_back(str(difference))
            left = [[c for c in task.plan.chains if (c, task.index) not in done] for task in tasks]
            tasks = [task.only(rest) for task, rest in zip(tasks, left, strict=True) if rest]

    def _with_proof(self, tasks: list[Task]) -> list[Task]:
        copy = self.state.scoring.problem.code_copy
        loaded = {name: each for name, each in self.libraries.items() if name in sys.modules}
        proof = Proof(self._reader.digests(copied=bool(copy)), loaded)
        if not (proof.digests or proof.libraries or copy):
            return tasks
        return [replace(task, proof=proof, code_copy=copy) for task in tasks]

    def _fall_back(self, difference: str) -> None:
        self._executor.close(interrupted=False)
        problem = self.state.scoring.problem
        code = [problem.code, [step.estimator for step in self._steps]]
        if problem.code_copy is None and can_be_copied(code):
            self.state = WorkerState.of(replace(problem, code_copy=new_copy()))
        else:
            warnings.warn(
                f"Workers differ from this process in {difference}, so the fits run here, one by "
                "one and without fit_timeout. Restart Python if a file has changed. Define what "
                "workers need in a module, and import it at the top of your own.",
                stacklevel=2,
            )
            self.options = replace(self.options, n_jobs=1, fit_timeout=None, client=None)
        self._executor = executor_for(self.state, self.options)

    def close(self, interrupted: bool) -> None:
        """Let go of the workers."""
        self._executor.close(interrupted)
