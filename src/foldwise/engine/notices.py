"""Report each distinct warning and failure once, with a count."""

import sys
import threading
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from sklearn.exceptions import FitFailedWarning

if TYPE_CHECKING:
    from foldwise.engine.evaluations import Evaluations


class CaughtWarning(NamedTuple):
    """A warning, and where it came from."""

    category: type[Warning]
    message: str
    filename: str
    lineno: int


_lock, _counting, _first_state = threading.Lock(), set[object](), ExitStack()


@contextmanager
def _as_first_found() -> Iterator[None]:
    """Restore the warnings' settings when the last of several threads ends, in whatever order."""
    with _lock:
        if not _counting:
            _first_state.enter_context(warnings.catch_warnings())
        _counting.add(this := object())
    try:
        yield
    finally:
        with _lock:
            _counting.remove(this)
            if not _counting:
                _first_state.close()


@contextmanager
def counting_warnings(filters: list[Any] | None = None) -> Iterator[Counter[CaughtWarning]]:
    """Count warnings instead of showing them. Filters that make them errors still do.

    Ignored ones are counted too: they may be all that explains a missing score.
    """
    counts: Counter[CaughtWarning] = Counter()
    counting, show = True, warnings.showwarning

    def count(
        message: Warning | str, category: type[Warning], filename: str, lineno: int, *_: object
    ) -> None:
        if counting:
            counts[CaughtWarning(category, str(message), filename, lineno)] += 1
        else:  # an abandoned fit's own catch_warnings has put this function back
            show(message, category, filename, lineno)

    with _as_first_found(), warnings.catch_warnings():
        own: Any = warnings.filters
        before = list(own)
        warnings.resetwarnings()
        for action, *match in before if filters is None else filters:
            own.append((action if action == "error" else "always", *match))
        warnings.simplefilter("always", append=True)
        warnings.showwarning = count  # type: ignore[assignment]
        try:
            yield counts
        finally:
            counting, own[:] = False, before  # an abandoned fit may put this list back, too


def repeat_warnings(counts: Counter[CaughtWarning]) -> None:
    """Give each counted warning once, from its own place, so that filters apply as usual."""
    loaded = list(sys.modules.items()) if counts else []
    modules = {getattr(module, "__dict__", {}).get("__file__"): name for name, module in loaded}
    for (category, message, filename, lineno), count in counts.items():
        text = message if count == 1 else f"{message.rstrip()} (This happened {count:,} times.)"
        warning = category.__new__(category)  # its constructor may take other arguments
        warning.args = (text,)
        warnings.warn_explicit(warning, category, filename, lineno, modules.get(filename, filename))


def report_failures(*tables: "Evaluations", fatal: bool = True) -> None:
    """Warn of failed fits or, if all failed and that is `fatal`, raise.

    Programs match on these messages, so they open as scikit-learn's do.
    """
    if not (counts := Counter(error for table in tables for error in table.errors.values())):
        return
    n_fits, error_score = (
        sum(int(each.done.sum()) for each in tables),
        tables[0].problem.error_score,
    )
    details = "".join(
        f"{'-' * 80}\n{count} fits failed with the following error:\n{error}\n"
        for error, count in counts.items()
    )
    advice = f"To stop at the first failure, set error_score='raise'.\n\n{details}"
    if fatal and counts.total() == n_fits:
        raise ValueError(
            f"\nAll the {n_fits} fits failed.\nMost likely your model is misconfigured. {advice}"
        )
    warnings.warn(
        f"\n{counts.total()} fits failed out of a total of {n_fits}.\nThe score on these "
        f"train-test partitions for these parameters will be set to {error_score}.\n{advice}",
        FitFailedWarning,
        stacklevel=2,
    )


def last_error(traceback: str) -> str:
    """Return a traceback's closing message."""
    lines = traceback.strip().splitlines()
    frames = [i for i, line in enumerate(lines) if line.startswith("  File ")]
    after = lines[frames[-1] :] if frames else lines
    return " ".join(line for line in after if not line.startswith(" ")).rstrip(".") + "."
