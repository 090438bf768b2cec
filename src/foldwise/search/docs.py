"""Document foldwise's added options once, for every search and function that takes them."""

import inspect
from typing import Any, TypeVar

T = TypeVar("T")

_OPTIONS = {
    "share": """bool, default=True
    False fits every candidate on every fold plainly.""",
    "race": """bool, default=False
    True stops evaluating candidates that clearly cannot win.""",
    "time_budget": """float, default=None
    Seconds after which to stop and return the best fully scored candidate, refit included.""",
    "store": """path, default=None
    A folder in which each finished evaluation is kept, and from which it is reused.""",
    "fit_timeout": """float, default=None
    Seconds for one fit. Past it, the fit is killed and recorded as failed.""",
    "client": """distributed.Client, default=None
    A Dask cluster to run on.""",
    "progress": """bool or "auto", default="auto"
    Show a bar. "auto" does so in a terminal or a notebook, once the run lasts a second.""",
}


def documented(target: T) -> T:
    """Add to a docstring the added options that its object takes."""
    named: Any = target
    taken = inspect.signature(named).parameters
    options = "\n".join(f"{name} : {text}" for name, text in _OPTIONS.items() if name in taken)
    text = inspect.cleandoc(named.__doc__ or "")
    if "Parameters\n---" not in text:
        summary, _, rest = text.partition("\n\n")
        origin = f"sklearn.model_selection.{named.__name__}"
        text = f"{summary}\n\nTakes all the arguments of `{origin}`, and those below.\n\n{rest}"
    named.__doc__ = f"{text.rstrip()}\n\nOther Parameters\n----------------\n{options}\n"
    return target
