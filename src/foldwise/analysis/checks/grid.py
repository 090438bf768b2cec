"""Findings about the ranges that were searched, within the winner's family."""

from dataclasses import dataclass, replace

import numpy as np

from foldwise._typing import Array, Params
from foldwise.analysis.checks.advice import Advice
from foldwise.analysis.checks.ranges import Limits, is_narrow, next_range, open_side
from foldwise.analysis.estimation.resampling import SamplingError, error_from_folds
from foldwise.analysis.parameters import Axis, family_of_winner, varied_axes, weigh
from foldwise.analysis.plateau import tied_with
from foldwise.core.cv.plan import CVPlan
from foldwise.core.finding import Finding
from foldwise.core.results.results import SearchResults

_MAX_TIES = 50


@dataclass(frozen=True)
class FamilyScores:
    """The winner's family. Arrays have one row for each of its candidates."""

    params: list[Params]
    scores: Array
    means: Array
    plateau: Array
    axes: list[Axis]
    cv: CVPlan
    limits: Limits
    advice: Advice


def grid_findings(
    results: SearchResults, plateau: list[int], error: float, advice: Advice
) -> list[Finding]:
    """Check the ranges, given the plateau and the standard error of the winner's score."""
    found, family = _checks(results, plateau, error, advice), results.families[results.winner]
    if not advice.owns_ranges:
        found = [replace(each, severity="note") for each in found if each.code != "inert-parameter"]
    if len(set(results.families)) == 1:
        return found
    return [replace(each, message=f"Within {family}: {each.message}") for each in found]


def _checks(
    results: SearchResults, plateau: list[int], error: float, advice: Advice
) -> list[Finding]:
    members = family_of_winner(results)
    params = [results.params[i] for i in members]
    if not (axes := varied_axes(params)):
        return []
    seen = results.winners_folds
    grid = FamilyScores(
        params,
        np.where(results.done[members], results.scores[members], np.nan)[:, seen],
        results.projected_means[members],
        np.isin(members, plateau),
        axes,
        results.cv,
        results.limits.get(results.families[results.winner], {}),
        advice,
    )
    if results.rounds[results.winner]:
        # Only halving's first round covers the grid, on too little to call anything flat.
        own = results.params[results.winner]
        twins = [
            i for i, p in enumerate(params) if all(p.get(a.name) == own.get(a.name) for a in axes)
        ]
        return [edge] if twins and (edge := grid_edge(grid, twins)) else []
    if flat := flat_grid(grid, error):
        return [flat]
    finished = np.where(np.isfinite(grid.scores).all(axis=1), grid.means, -np.inf)
    edge = grid_edge(grid, np.flatnonzero(tied_with(finished, finished.max())).tolist())
    inert = [inert_parameter(grid, a, error) for a in axes if not edge or a.name not in edge.params]
    return [finding for finding in (edge, *inert) if finding]


def flat_grid(grid: FamilyScores, error: float) -> Finding | None:
    """Report a grid whose scores all lie within the standard error of one."""
    if np.ptp(grid.means) > max(1e-12, error * (2 if grid.plateau.all() else 1)):
        return None
    wider = _widened(grid.axes)
    return Finding(
        "flat-grid",
        "warning" if wider else "note",
        f"All {len(grid.means):,} settings score between {grid.means.min():.4g} and "
        f"{grid.means.max():.4g}, and one score's standard error is {error:.2g}. "
        f"{grid.advice.flat(wider)}",
        params=[axis.name for axis in grid.axes],
        proposal=wider,
    )


def inert_parameter(grid: FamilyScores, axis: Axis, error: float) -> Finding | None:
    """Report a parameter that hardly moves the score, and whose every value can win."""
    effect = weigh(axis, grid.means)
    can_win = np.bincount(axis.levels, grid.plateau[axis.members]).all()
    if len(grid.axes) < 2 or not can_win or effect.share > 0.02:
        return None
    if effect.swing > max(error, 1e-12, 0.1 * np.ptp(grid.means)):
        return None
    wider, remedy = _widened([axis]), "Hold it at one value, and spend the fits on the others."
    return Finding(
        "inert-parameter",
        "warning" if wider else "note",
        f"{axis.name} moves the mean score by {effect.swing:.2g}, while the whole grid spans "
        f"{np.ptp(grid.means):.2g}. {grid.advice.flat(wider) if wider else remedy}",
        params=[axis.name],
        proposal=wider,
    )


def _widened(axes: list[Axis]) -> dict[str, list[float]]:
    """Return five powers of ten for each of the ranges that span less than one."""
    middles = {a.name: round(np.log10(np.nanmedian(a.numbers))) for a in axes if is_narrow(a)}
    return {name: [float(f"1e{at + k}") for k in range(-2, 3)] for name, at in middles.items()}


def grid_edge(grid: FamilyScores, ties: list[int]) -> Finding | None:
    """Report the parameters along which the score still rises where the best candidates sit."""
    ties, sides = ties[:_MAX_TIES], {}
    for tie in ties:
        sides[tie] = [(a, side) for a in grid.axes if (side := open_side(a, tie, grid.limits))]
        if not sides[tie]:
            return None
    best = max(ties, key=lambda tie: len(sides[tie]))
    steps = [(axis, side, *_last_step(grid, axis, side)) for axis, side in sides[best]]
    rising = [step for step in steps if _rises(step[2]) or _rises(step[3])]
    if not rising:
        return None
    # On average over the other parameters, the end of one range may only make up for another's
    # poor values. That is no excuse when the best of each level still rises, or in a corner.
    certain = any(_rises(top) for *_, top, _ in rising) or len(rising) > 1
    seen = "; ".join(
        f"{axis.name}={grid.params[best][axis.name]:.4g} is at the "
        f"{'top' if side > 0 else 'bottom'} of its range, where the last step gained "
        f"{np.diff((top if _rises(top) else average).scores)[0]:.2g}"
        for axis, side, top, average in rising
    )
    proposal = {axis.name: next_range(axis, side, grid.limits) for axis, side, *_ in rising}
    return Finding(
        "grid-edge",
        "warning" if certain else "note",
        f"The best score lies at an edge: {seen}. {grid.advice.extend(proposal)}",
        params=list(proposal),
        proposal=proposal,
    )


def _last_step(grid: FamilyScores, axis: Axis, side: int) -> tuple[SamplingError, SamplingError]:
    """Pair the last level but one with the last: their best candidates, and their averages."""
    numeric = np.unique(axis.levels[~np.isnan(axis.numbers)])
    levels = [axis.members[axis.levels == level] for level in numeric[::side][-2:]]
    seen = np.isfinite(grid.scores)
    tops = grid.scores[[max(rows, key=lambda i: (seen[i].sum(), grid.means[i])) for rows in levels]]
    averages = np.array([grid.scores[rows].mean(axis=0) for rows in levels])
    top, average = (
        error_from_folds(pair[:, shared] if shared.any() else np.zeros((2, 1)), grid.cv)
        for pair in (tops, averages)
        for shared in [np.isfinite(pair).all(axis=0)]
    )
    return top, average


def _rises(step: SamplingError) -> bool:
    """Tell whether a step gains more than chance would, and enough to matter."""
    gain = step.scores[1] - step.scores[0]
    return bool(gain > max(step.margins(1)[0], 0.2 * step.standard_errors()[1], 1e-12))
