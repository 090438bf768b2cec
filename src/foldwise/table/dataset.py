"""From a file to typed training rows, folds and a sealed test set."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from foldwise._typing import Array, Floats, Indices, Split
from foldwise.analysis.checks.data import imbalance, prescaled
from foldwise.core.cv.groups import number_groups
from foldwise.core.finding import Finding
from foldwise.core.metrics.metric import Metric
from foldwise.errors import InputError
from foldwise.table.checks.drift import new_row_findings, unreadable_cells
from foldwise.table.checks.exclusions import find_exclusions
from foldwise.table.design import Design
from foldwise.table.metric import choose_metric
from foldwise.table.names import row_listing
from foldwise.table.options import Options
from foldwise.table.parsing.column import Column, typed_frame
from foldwise.table.parsing.kinds import find_column_kind
from foldwise.table.reading.grid import Source, Table
from foldwise.table.reading.read import read_table
from foldwise.table.schema import Schema, learn_columns
from foldwise.table.splitting.folds import make_folds
from foldwise.table.splitting.scheme import Scheme, choose_scheme
from foldwise.table.target import read_target


@dataclass(frozen=True)
class Part:
    """The rows on one side of the seal.

    Attributes
    ----------
    X : pandas.DataFrame
        The features, as floats, categoricals, strings and timestamps.
    y : ndarray
        Floats, or the original labels.
    weights : ndarray or None
    units : ndarray
        Each row's group, time or cluster of duplicates, numbered from 0: what no split divides.
    rows : ndarray
        Each row's position among the rows read. Under the time scheme they are in time order.
    """

    X: pd.DataFrame
    y: Array
    weights: Floats | None
    units: Indices
    rows: Indices


@dataclass(frozen=True)
class Dataset:
    """A table that is ready for a search.

    Attributes
    ----------
    design : Design
    train, test : Part
    folds : list of (ndarray, ndarray)
        Positions in `train`.
    test_findings : list of Finding
        What is odd about the sealed cells. Show these with the test score, not before.
    """

    design: Design
    train: Part
    test: Part
    folds: list[Split]
    test_findings: list[Finding]


def prepare(source: Source, options: Options) -> Dataset:
    """Read a table, check it, seal a test set and make the folds.

    Parameters
    ----------
    source : path, "-", data frame, array or (X, y)
        See `read_table`.
    options : Options

    Returns
    -------
    Dataset
    """
    whole, options = _read(source, options)
    target = read_target(whole, options)
    table = whole if len(target.rows) == len(whole) else whole.take(target.rows)
    weights = _read_weights(table, options)
    excluded = _ruled_out(table, options)

    scheme = choose_scheme(table, target, options)
    train, test = _sides(scheme)
    metric = choose_metric(target, train, options.metric)
    folds, fold_findings = make_folds(scheme, target, train, options)
    if scheme.name == "group" and scheme.column and scheme.column not in options.keep:
        excluded[scheme.column] = "possible-groups"

    table = table.select(options.allowed(table.names))
    train_table = table.take(train)
    columns, X = learn_columns(train_table, options.spelling)
    X = X.drop(columns=list(excluded), errors="ignore")
    unfit, column_findings = find_exclusions(X, target, train, scheme, options)
    excluded |= unfit
    features = [column for column in columns if column.name not in excluded]
    _require_features(len(features), excluded)
    X = X.drop(columns=list(unfit))
    X_test, test_findings = _read_sealed(features, table.take(test), X)

    def part(X: pd.DataFrame, rows: Indices) -> Part:
        units = number_groups(scheme.groups[rows])
        part_weights = None if weights is None else weights[rows]
        return Part(X, target.labels(rows), part_weights, units, target.rows[rows])

    findings = [
        *whole.findings,
        *target.findings,
        *(f for c in features for f in unreadable_cells(c, train_table, X[c.name])),
        *column_findings,
        *scheme.findings,
        *fold_findings,
        imbalance(target.labels(train), Metric(metric)) if target.classes else None,
    ]
    design = Design(
        schema=Schema(features, whole.layout, whole.names, options.target),
        rows=len(whole),
        train_rows=len(train),
        test_rows=len(test),
        kinds={column.name: column.kind for column in columns},
        excluded=excluded,
        task="classification" if target.classes else "regression",
        classes=target.classes,
        positive=target.positive,
        metric=metric,
        scheme=scheme.name,
        split_column=scheme.column,
        weight=options.weight,
        n_folds=len(folds),
        seed=int(options.seed),
        findings=[finding for finding in findings if finding],
    )
    return Dataset(design, part(X, train), part(X_test, test), folds, test_findings)


def _ruled_out(table: Table, options: Options) -> dict[str, str]:
    """Return the columns that the options exclude, with the reason."""
    excluded = dict.fromkeys(options.drop, "dropped")
    if options.weight and options.weight not in options.keep:
        excluded[options.weight] = "weight"
    _require_features(len(table.names) - 1 - len(excluded), excluded)
    return excluded


def _read_sealed(
    features: list[Column], table: Table, X_train: pd.DataFrame
) -> tuple[pd.DataFrame, list[Finding]]:
    X = typed_frame(features, table)
    numbers = [column.name for column in features if column.kind == "number"][:50]
    # Scaling done before the split shows only in all rows together.
    scaled = prescaled(pd.concat([X_train[numbers], X[numbers]]))
    return X, new_row_findings(features, table, X) + ([scaled] if scaled else [])


def _read(source: Source, options: Options) -> tuple[Table, Options]:
    """Return the table, and the options with its own spelling of each column."""
    is_named = str(options.target).casefold() not in ("first", "last")
    table = read_table(
        source,
        header=options.header,
        sheet=options.sheet,
        encoding=options.encoding,
        expected=[str(options.target)] * is_named,
    )
    try:
        return table, options.resolved(table.names)
    except InputError as error:
        raise table.name_error(str(error)) from None


def _sides(scheme: Scheme) -> tuple[Indices, Indices]:
    order = np.arange(len(scheme.sealed))
    if scheme.times is not None:
        order = np.argsort(scheme.times, kind="stable")
    return order[~scheme.sealed[order]], order[scheme.sealed[order]]


def _read_weights(table: Table, options: Options) -> Floats | None:
    if options.weight is None:
        return None
    column = find_column_kind(table, options.weight, options.spelling)
    weights = np.full(len(table), np.nan)
    if column.kind == "number":
        weights = column.read(table.cells[column.name])
    if len(wrong := table.row_numbers[~(weights >= 0) | ~weights.any()]):
        raise InputError(
            f"--weight: {column.name!r} is missing, negative, not a number or all zero in "
            f"{row_listing(wrong)}. Give every row a weight of 0 or more."
        )
    return weights


def _require_features(count: int, excluded: dict[str, str]) -> None:
    if count == 0 and not excluded:
        raise InputError(
            "The target is the only column. Check that commas, semicolons, tabs or bars "
            "separate the columns."
        )
    if count == 0:
        reasons = ", ".join(f"{name!r} ({why})" for name, why in list(excluded.items())[:10])
        raise InputError(f"No column is left to predict from: {reasons}. See --keep and --drop.")
