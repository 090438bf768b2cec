"""Decide, from the training rows alone, which columns the model must not use."""

import pandas as pd

from foldwise._typing import Indices
from foldwise.core.finding import Finding
from foldwise.table.checks.identifiers import find_identifiers
from foldwise.table.checks.leaks import find_leaks, sample_rows, strong_predictors
from foldwise.table.names import listing, named_columns
from foldwise.table.options import Options
from foldwise.table.splitting.scheme import Scheme
from foldwise.table.target import Target


def find_exclusions(
    X: pd.DataFrame, target: Target, train: Indices, scheme: Scheme, options: Options
) -> tuple[dict[str, str], list[Finding]]:
    """Return each excluded column with the code of its reason, and the findings."""
    excluded: dict[str, str] = {}
    findings = []

    def exclude(names: list[str], code: str, evidence: str) -> None:
        gone = [name for name in names if name not in options.keep]
        excluded.update(dict.fromkeys(gone, code))
        outcome = f"Excluded; undo with --keep {','.join(gone)!r}." if gone else "Kept, by --keep."
        is_grave = code == "target-leak"
        findings.append(
            Finding(code, "warning" if is_grave else "note", f"{evidence} {outcome}", names)
        )

    if flat := [name for name, values in named_columns(X) if _is_constant(values)]:
        exclude(flat, "constant", f"There is one value or none in {listing(flat)}.")
    X = X.drop(columns=flat)
    for name, evidence in find_identifiers(X, target.rows[train]).items():
        if name != scheme.column:
            exclude([name], "identifier", f"{name!r} {evidence}, so it is an identifier.")
    for name in scheme.harmless_keys:
        if name in X and name not in excluded:
            evidence = f"{name!r} is a key whose repeats do not flatter shuffled folds (--group)."
            exclude([name], "identifier", evidence)
    rows = sample_rows(target.strata[train])
    X = X.iloc[rows].drop(columns=list(excluded), errors="ignore")
    y, classifier = target.labels(train[rows]), bool(target.classes)
    suspects = X.drop(columns=[scheme.column], errors="ignore")
    leaks = find_leaks(suspects, y, scheme.units[train[rows]], classifier)
    leaking = [name for leak in leaks for name in leak]
    if leaking and len(leaking) == X.shape[1]:
        message = (
            f"{listing(leaking)} give {options.target!r} exactly, and there is no other column, "
            "so they are kept. The score means little unless they are known before the target."
        )
        return excluded, [*findings, Finding("target-leak", "warning", message, leaking)]
    for leak in leaks:
        verb = "gives" if len(leak) == 1 else "together give"
        evidence = f"{listing(leak)} {verb} {options.target!r} away in all {len(X):,} rows checked."
        exclude(leak, "target-leak", evidence)
    if strong := strong_predictors(X.drop(columns=leaking), y, classifier):
        findings.append(_strong_finding(strong, options.target))
    return excluded, findings


def _is_constant(values: pd.Series) -> bool:
    """A column with one value and gaps still tells rows apart."""
    return all(len(part.unique()) == 1 for part in (values.array[:100], values.array))


def _strong_finding(shares: dict[str, float], target: str) -> Finding:
    names = sorted(shares, key=lambda name: -shares[name])
    others = f", and {listing(names[1:])} nearly as much" if names[1:] else ""
    message = (
        f"{names[0]!r} alone explains {shares[names[0]]:.0%} of the variation in {target!r}"
        f"{others}. Kept; use --drop for any column that is not known before the target is."
    )
    return Finding("target-leak", "note", message, names)
