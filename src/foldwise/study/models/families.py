"""Which model families a search covers."""

from collections.abc import Sequence
from importlib.util import find_spec

from foldwise.errors import InputError
from foldwise.study.storage.rows import StudyRows
from foldwise.table.names import suggestion

FAMILIES = ("linear", "svm", "neighbors", "forest", "boosting")
EXTRAS = ("lightgbm", "xgboost")
# Finding neighbours takes time that is quadratic in the rows.
_NEIGHBOR_ROWS = 30_000


def choose_families(wanted: str | Sequence[str] | None, rows: StudyRows, timed: bool) -> list[str]:
    """Return the families that the user named, or those that suit the data."""
    if wanted is None:
        near = not rows.design.weight and rows.design.train_rows <= _NEIGHBOR_ROWS
        usual = [name for name in FAMILIES if name != "neighbors" or near]
        return usual + ["lightgbm"] * (timed and find_spec("lightgbm") is not None)
    names = named_families(wanted)
    if "neighbors" in names and rows.design.weight:
        raise InputError("--models: neighbors cannot use --weight. Leave one of them out.")
    return names


def named_families(wanted: str | Sequence[str]) -> list[str]:
    """Return the families that the user named, in the catalogue's order."""
    given = wanted.split(",") if isinstance(wanted, str) else wanted
    names = {str(name).strip().lower().replace("bours", "bors") for name in given} - {""}
    known = (*FAMILIES, *EXTRAS)
    for name in sorted(names) or [""]:
        if name not in known:
            raise InputError(
                f"--models: there is no family {name!r}.{suggestion(name, known)} "
                f"Choose from {', '.join(known)}."
            )
        if name in EXTRAS and find_spec(name) is None:
            raise InputError(f"--models: {name} is not installed. Install 'foldwise[{name}]'.")
    return [name for name in known if name in names]
