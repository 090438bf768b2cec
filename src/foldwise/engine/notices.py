"""Report each distinct warning and failure once, with a count."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from sklearn.exceptions import FitFailedWarning

Warnings = Counter[tuple[type[Warning], str]]


@contextmanager
def counting_warnings(filters: list[Any] | None = None) -> Iterator[Warnings]:
    """Count the warnings that the filters let through, instead of showing them."""
    counts: Warnings = Counter()

    def count(message: Warning | str, category: type[Warning], *where: Any) -> None:
        counts[category, str(message)] += 1

    with warnings.catch_warnings():
        chosen = list(warnings.filters if filters is None else filters)
        warnings.resetwarnings()
        for action, *match in chosen:
            action = action if action in ("error", "ignore") else "always"
            warnings.filters.append((action, *match))  # type: ignore[attr-defined]
        warnings.simplefilter("always", append=True)
        warnings.showwarning = count  # type: ignore[assignment]
        yield counts


def repeat_warnings(counts: Warnings) -> None:
    """Give each counted warning once."""
    for (category, message), count in counts.items():
        text = message if count == 1 else f"{message.rstrip()} (This happened {count:,} times.)"
        warning = category.__new__(category)  # its constructor may take other arguments
        warning.args = (text,)
        warnings.warn(warning, stacklevel=2)


def report_failures(errors: Iterable[str], n_fits: int, error_score: Any, fatal: bool) -> None:
    """Warn of failed fits or, if all failed and that is `fatal`, raise.

    Programs match on these messages, so they open as scikit-learn's do.
    """
    counts = Counter(errors)
    if not counts:
        return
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
