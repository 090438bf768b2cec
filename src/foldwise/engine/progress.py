"""Show how a run is going: a bar, or with ``verbose`` a line for each fit."""

import sys
from time import perf_counter
from typing import TYPE_CHECKING

from foldwise._typing import Progress
from foldwise.engine.evaluations import Evaluations
from foldwise.engine.outcome import Outcome

if TYPE_CHECKING:
    from rich.progress import Progress as RichProgress


_QUIET_SECONDS = 1.0
_REDRAW_SECONDS = 0.2


class Bar:
    """A bar on standard error, with the time left and the best score so far."""

    _showing = False  # a search inside another's fit leaves the screen to the outer one

    def __init__(self, progress: Progress) -> None:
        wanted = _someone_watches() if progress == "auto" else bool(progress)
        self._wanted = wanted and not Bar._showing
        Bar._showing |= self._wanted
        self._start = perf_counter()
        self._due = self._start + (_QUIET_SECONDS if progress == "auto" else 0)
        self._display: RichProgress | None = None
        self._transient = progress == "auto"

    def update(self, table: Evaluations, done: int, total: int, seconds_left: float) -> None:
        """Redraw, if it is time to. `seconds_left` is what a time budget allows."""
        now = perf_counter()
        if not self._wanted or (now < self._due and not (self._display and done == total)):
            return
        self._due = now + _REDRAW_SECONDS
        left = min(
            seconds_left, (now - self._start) * (total - done) / done if done else seconds_left
        )
        text = f"{done:,}/{total:,}"
        text += f"  {max(left, 0) // 60:.0f}:{int(max(left, 0) % 60):02} left" if left < 1e9 else ""
        if (ranking := table.ranking()).leader is not None:
            text += f"  best so far {ranking.means[ranking.leader]:.4g}"
        self._display = self._display or self._open()
        self._display.update(
            self._display.task_ids[0], completed=done, total=total, description=text, refresh=True
        )

    def _open(self) -> "RichProgress":
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn

        display = Progress(
            BarColumn(),
            TextColumn("{task.description}"),
            console=Console(stderr=True),
            auto_refresh=False,
            transient=self._transient,
            redirect_stdout=False,
        )
        display.add_task("")
        display.start()
        return display

    def close(self) -> None:
        """Take the bar off the screen."""
        Bar._showing &= not self._wanted
        if self._display:
            self._display.stop()


def _someone_watches() -> bool:
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    return in_notebook or bool(sys.stderr and sys.stderr.isatty())


def describe(outcome: Outcome, table: Evaluations, verbose: int) -> str:
    """Return the line that scikit-learn prints for a finished fit."""
    params = table.chains[outcome.candidate].params
    parts = [", ".join(f"{name}={params[name]}" for name in sorted(params))] if params else []
    place = f" {outcome.fold + 1}/{len(table.folds)}" if verbose > 2 else ""
    place += f"; {outcome.candidate + 1}/{len(table.chains)}" if verbose > 9 else ""
    if verbose > 2:
        test, train = outcome.test, outcome.train
        if isinstance(test, dict):
            for name in sorted(test):
                trained = f"train={train[name]:.3f}, " if isinstance(train, dict) else ""
                parts.append(f"{name}: ({trained}test={test[name]:.3f})")
        elif test is None:
            parts.append("failed")
        else:
            parts.append(
                f"score={test:.3f}"
                if train is None
                else f"score=(train={train:.3f}, test={test:.3f})"
            )
    parts.append(f"total time={outcome.fit_time + outcome.score_time:6.1f}s")
    return f"[CV{place}] END {'; '.join(parts)}"
