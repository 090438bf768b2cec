"""The tree of shared work: plain data, made before anything is fitted."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from itertools import chain as flatten
from typing import TYPE_CHECKING, Any, Self

from foldwise._typing import Array, Estimator
from foldwise.core.cv.folds import Fold
from foldwise.engine.planning.steps import Chain, Step

if TYPE_CHECKING:
    from foldwise.engine.code.proof import Proof


@dataclass(slots=True)
class Node:
    """A step that is fitted once per fold for all the candidates that pass through it."""

    step: Step
    candidates: list[int] = field(default_factory=list)
    children: dict[int, "Node"] = field(default_factory=dict)


def grouped(nodes: Mapping[int, Node]) -> Iterator[list[Node]]:
    """Gather sibling nodes into those that one shortcut answers together, and single ones."""
    groups: dict[int, list[Node]] = {}
    for node in nodes.values():
        groups.setdefault(node.step.fit_key, []).append(node)
    return iter(groups.values())


@dataclass(frozen=True)
class Plan:
    """Candidates merged wherever their chains begin alike."""

    chains: dict[int, Chain]
    # One tree for rows sliced as usual, one for a precomputed matrix.
    roots: dict[bool, dict[int, Node]]

    @classmethod
    def of(cls, chains: dict[int, Chain]) -> Self:
        """Plan the candidates, given by index."""
        roots: dict[bool, dict[int, Node]] = {}
        for candidate, chain in chains.items():
            nodes = roots.setdefault(chain.pairwise, {})
            for step in chain.steps:
                node = nodes.get(step.key) or nodes.setdefault(step.key, Node(step))
                node.candidates.append(candidate)
                nodes = node.children
        return cls(chains, roots)

    def only(self, candidates: list[int]) -> "Plan":
        """Return the plan of some of the candidates."""
        if len(candidates) == len(self.chains):
            return self
        return Plan.of({candidate: self.chains[candidate] for candidate in candidates})

    def units(self) -> list[list[int]]:
        """List, depth first, the sets of candidates that one final fit answers."""

        def below(nodes: Mapping[int, Node]) -> Iterator[list[int]]:
            for group in grouped(nodes):
                if group[0].children:
                    yield from flatten.from_iterable(below(node.children) for node in group)
                else:
                    yield [candidate for node in group for candidate in node.candidates]

        return [unit for nodes in self.roots.values() for unit in below(nodes)]


@dataclass(frozen=True)
class Task:
    """One plan on one fold: what a worker is given."""

    plan: Plan
    index: int
    fold: Fold
    # Positions among the held-out rows whose predictions are kept; None keeps all.
    kept: Array | None = None
    shortcuts: bool = True
    # Whether it came from dividing a task, or repeats one whose worker died.
    piece: bool = False
    retry: bool = False
    # For each candidate, a context manager to put around its fit.
    watchers: Mapping[int, Callable[[Estimator], AbstractContextManager[None]]] = field(
        default_factory=dict
    )
    # Quick tasks that travel with this one, and whose outcomes return in one batch.
    followers: tuple["Task", ...] = ()
    # What a worker must prove that it has, and the problem's `code_copy`.
    proof: "Proof | None" = None
    code_copy: str | None = None

    def only(self, candidates: list[int], **changes: Any) -> "Task":
        """Return the task of some of the candidates."""
        return replace(self, plan=self.plan.only(candidates), piece=True, followers=(), **changes)

    def divide(self, parts: int) -> list["Task"]:
        """Cut the task into at most `parts` tasks, between final fits."""
        units = self.plan.units()
        parts = min(parts, len(units))
        cuts = [len(units) * part // parts for part in range(parts + 1)]
        return [self.only(list(flatten(*units[cuts[i] : cuts[i + 1]]))) for i in range(parts)]


def divide_into(tasks: list[Task], count: int) -> list[Task]:
    """Divide tasks until there are about `count`, where their plans allow it."""
    parts = -(-count // len(tasks))
    return tasks if parts == 1 else [piece for task in tasks for piece in task.divide(parts)]
