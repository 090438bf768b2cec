"""The arguments and options that the commands take."""

from typing import Annotated

from typer import Argument, Option

Data = Annotated[
    str, Argument(metavar="DATA", help="A CSV, TSV, Excel or Parquet file; - is standard input.")
]
Folder = Annotated[str, Argument(metavar="DIR", help="The study's folder.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]

Target = Annotated[str, Option(metavar="COL", help="The column to predict, or first or last.")]
Task = Annotated[str | None, Option(metavar="KIND", help="classification or regression.")]
Metric = Annotated[str | None, Option(metavar="NAME", help="A scikit-learn scorer.")]
Positive = Annotated[str | None, Option(metavar="LABEL", help="The positive one of two labels.")]
Group = Annotated[str | None, Option(metavar="COL|none", help="Keep its groups whole in splits.")]
Time = Annotated[
    str | None, Option(metavar="COL|none", help="Train on the past, score later rows.")
]
Weight = Annotated[str | None, Option(metavar="COL", help="Weights for fitting and scoring.")]
Drop = Annotated[list[str] | None, Option(metavar="A,B", help="Columns to leave out.")]
Keep = Annotated[list[str] | None, Option(metavar="A,B", help="Columns to use despite the checks.")]
Folds = Annotated[int | None, Option(metavar="N", help="The number of folds.")]
Seed = Annotated[int, Option(metavar="N", help="Seeds the split and the built-in models.")]

Header = Annotated[bool | None, Option("--header/--no-header", help="Whether row 1 has names.")]
Sheet = Annotated[str | None, Option(metavar="NAME", help="A workbook's sheet, or its number.")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="The text's encoding.")]
Decimal = Annotated[str | None, Option(metavar="MARK", help="The decimal mark: . or ,")]
Dates = Annotated[str | None, Option(metavar="ORDER", help="day-first or month-first.")]

Out = Annotated[
    str | None, Option(metavar="DIR", help="The study's folder; by default DATA-study.")
]
Models = Annotated[
    list[str] | None,
    Option(metavar="A,B", help="From linear, svm, neighbors, forest, boosting, lightgbm, xgboost."),
]
Config = Annotated[str | None, Option(metavar="FILE.toml", help="Your own estimators and grids.")]
Budget = Annotated[float | None, Option(metavar="SECONDS", help="Tune for this long, in all.")]
Jobs = Annotated[int, Option(metavar="N", help="Cores to use; -1 is all.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Fit on this Dask cluster.")]
FitTimeout = Annotated[
    float | None, Option(metavar="SECONDS", help="Kill a fit that takes longer.")
]
Nested = Annotated[bool, Option("--nested", help="Also cross-validate the whole search.")]
Test = Annotated[bool, Option("--test", help="Open the test set afterwards.")]
Predictions = Annotated[
    str, Option(metavar="FILE", help="CSV, TSV, Parquet or .xlsx; - is standard output.")
]
