"""What the user can say about a table. Each field is a flag of the command line."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral

from foldwise.errors import InputError
from foldwise.table.names import find_column, listing
from foldwise.table.parsing.spelling import Spelling


@dataclass(frozen=True, kw_only=True)
class Options:
    """The target, and overrides for what is otherwise decided from the data.

    Attributes
    ----------
    target : str
        A column. Columns are named in any letter case, or as ``"first"`` or ``"last"``.
    task : {"classification", "regression"}, optional
    metric : str, optional
        A scikit-learn scorer's name.
    positive : str, optional
        The positive one of two labels.
    group, time : str, optional
        The column to split by, or ``"none"`` to look for none.
    weight : str, optional
        The column of sample weights.
    drop, keep : sequence of str, or one string with commas
        Columns to leave out, and columns to use whatever the checks say.
    folds : int, optional
    seed : int
    header, sheet, encoding : optional
        See `read_table`.
    decimal : {".", ","}, optional
    dates : {"day-first", "month-first"}, optional
    """

    target: str
    task: str | None = None
    metric: str | None = None
    positive: str | None = None
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    folds: int | None = None
    seed: int = 0
    header: bool | None = None
    sheet: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    dates: str | None = None

    def __post_init__(self) -> None:
        if self.task not in (None, "classification", "regression"):
            raise InputError(f"--task is classification or regression, not {self.task!r}.")
        if self.folds is not None and not (isinstance(self.folds, Integral) and self.folds >= 2):
            raise InputError(f"--folds is a whole number from 2 up, not {self.folds!r}.")
        if not (isinstance(self.seed, Integral) and 0 <= self.seed < 2**32):
            raise InputError(f"--seed is a whole number from 0 to 2**32 - 1, not {self.seed!r}.")

    @property
    def spelling(self) -> Spelling:
        """The answers about numbers and dates."""
        return Spelling(self.decimal, self.dates)

    def resolved(self, names: list[str]) -> "Options":
        """Return the options with every column spelt as in `names`, or refuse a contradiction."""

        def one(wanted: str | None, flag: str) -> str | None:
            if wanted is None or str(wanted).casefold() == "none":
                return wanted and "none"
            return find_column(str(wanted), names, flag)

        def several(wanted: Sequence[str], flag: str) -> list[str]:
            if isinstance(wanted, str):
                wanted = [wanted] if wanted in names else wanted.split(",")
            return [find_column(str(name).strip(), names, flag) for name in wanted if name != ""]

        weight = one(self.weight, "--weight")
        options = replace(
            self,
            target=find_column(str(self.target), names, "--target"),
            group=one(self.group, "--group"),
            time=one(self.time, "--time"),
            weight=None if weight == "none" else weight,
            drop=several(self.drop, "--drop"),
            keep=several(self.keep, "--keep"),
        )
        options._require_agreement()
        return options

    @property
    def split_columns(self) -> list[str]:
        """The columns that the user chose to split by."""
        return [name for name in (self.group, self.time) if name and name != "none"]

    def allowed(self, names: list[str]) -> list[str]:
        """Return the columns that the user has left to be features or to split by."""
        weight = None if self.weight in self.keep else self.weight
        ruled_out = {self.target, weight, *self.drop} - set(self.split_columns)
        return [name for name in names if name not in ruled_out]

    def _require_agreement(self) -> None:
        if self.target in (self.weight, *self.split_columns, *self.drop, *self.keep):
            raise InputError(f"{self.target!r} is the target, so no other option can name it.")
        if both := [name for name in self.drop if name in self.keep]:
            raise InputError(f"--drop and --keep both name {listing(both)}. Choose one.")
        if len(self.split_columns) == 2:
            raise InputError(
                "Folds follow either --group or --time. To predict later rows of these same "
                "entities, pass only --time. To predict new entities, pass only --group."
            )
