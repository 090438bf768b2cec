"""Findings about the scores of a search."""

from collections import Counter

import numpy as np
from scipy import special

from foldwise.analysis.estimation.estimate import Estimate
from foldwise.analysis.estimation.intervals import Scale
from foldwise.analysis.estimation.pooling import fold_slices
from foldwise.analysis.estimation.resampling import DEPENDENCE, fold_noise, usable_predictions
from foldwise.analysis.wording import number, settings
from foldwise.core.finding import Finding
from foldwise.core.results.results import SearchResults


def no_signal(evidence: SearchResults, estimate: Estimate) -> Finding | None:
    """Report a winner that does not beat a constant prediction by the margin of a test."""
    score, margin, known = estimate.score, estimate.lead_needed, estimate.baseline is not None
    baseline = estimate.baseline if known else evidence.chance
    if baseline is None or score - baseline > margin + 1e-9 * abs(baseline):
        return None
    # A lead that only the allowance for overlapping folds puts in doubt is not worth a warning.
    return Finding(
        "no-signal",
        "note"
        if score - baseline > margin / np.sqrt(DEPENDENCE) + 1e-9 * abs(baseline)
        else "warning",
        f"The winner's corrected score is {score:.4g} and a constant prediction scores "
        f"{'' if known else 'at least '}{baseline:.4g}; it takes a lead of {margin:.2g} to rule "
        "out luck. More tuning will not help: look for better features, more rows or other models.",
    )


def no_gain(evidence: SearchResults) -> Finding | None:
    """Report a winner that a paired test cannot tell from the untuned estimator."""
    if evidence.defaults is None:
        return None
    pair = np.array([evidence.defaults, evidence.scores[evidence.winner]])
    shared = np.isfinite(pair).all(axis=0)
    if not shared.any():
        return None
    noise = fold_noise(pair[:, shared], evidence.test_ratio)
    (before, after), margin = noise.scores, noise.margins(1)[0]
    if after - before > margin + 1e-12:
        return None
    return Finding(
        "no-gain",
        "note",
        f"The estimator scores {before:.4g} untuned and {after:.4g} tuned; it takes a gain of "
        f"{margin:.2g} to rule out luck. Keep its settings, or try other models or features.",
    )


def plateau_note(evidence: SearchResults, plateau: list[int], simplest: int) -> Finding | None:
    """Report the candidates that cannot be told from the winner."""
    if len(plateau) < 2:
        return None
    named = settings(evidence.params[simplest])
    if family := unsaid_family(evidence, simplest):
        named = f"{family} ({named})"
    advice = f"{named}; refit=foldwise.simplest chooses that way"
    scores = evidence.means[plateau]
    return Finding(
        "plateau",
        "note",
        f"{len(plateau):,} of {len(evidence.params):,} candidates, the winner included, are level "
        f"within noise, scoring {number(scores.min())} to {number(scores.max())}. The simplest is "
        f"{'the winner' if simplest == evidence.winner else advice}.",
    )


def unsaid_family(evidence: SearchResults, candidate: int) -> str:
    """Return a candidate's kind of model, if several competed and its settings do not name it."""
    family = evidence.families[candidate]
    said = f"={family}(" in settings(evidence.params[candidate])
    return "" if said or len(set(evidence.families)) == 1 else family


def fit_quality(evidence: SearchResults, baseline: float | None, error: float) -> Finding | None:
    """Report a winner that fits its training rows far better than others, or hardly at all."""
    seen = evidence.done[evidence.winner]
    train, test = (
        evidence.train_scores[evidence.winner, seen].mean(),
        evidence.means[evidence.winner],
    )
    perfect = Scale.of(evidence.metric, [train, test]).best
    if np.isnan(train):
        return None
    # What there is to learn: from a constant prediction to a perfect one.
    span = abs(train) if baseline is None or np.isinf(perfect) else perfect - baseline
    both = f"The winner scores {train:.4g} on its training rows and {test:.4g} on held-out rows"
    if train - test > max(0.2 * span, 2 * error):
        remedy = "Try stronger regularisation, fewer features or more rows."
        return Finding("overfit", "note", f"{both}, so it memorises. {remedy}")
    if np.isfinite(perfect) and perfect - train > 0.5 * span and train - test < 0.1 * span + error:
        remedy = "Try a more flexible model, less regularisation or better features."
        return Finding("underfit", "note", f"{both}, both far from {perfect:g}. {remedy}")
    return None


def unstable(evidence: SearchResults) -> Finding | None:
    """Report folds whose scores differ far more than the rows within them explain."""
    scores = evidence.scores[evidence.winner, evidence.done[evidence.winner]]
    expected = _sampling_variance(evidence)
    if len(scores) < 2 or not expected:
        return None
    ratio = scores.var(ddof=1) / expected
    if ratio < 4 or special.chdtrc(len(scores) - 1, ratio * (len(scores) - 1)) > 1e-3:
        return None
    held_out = evidence.held_out
    foreseen = evidence.ordered or (held_out is not None and held_out.grouped)
    remedy = (
        "Expect that much from one period or group to the next."
        if foreseen
        else "Look for an order or groups in the rows, or a model that depends on its seed."
    )
    return Finding(
        "unstable",
        "note" if foreseen else "warning",
        f"The winner's folds score from {scores.min():.4g} to {scores.max():.4g}, a spread "
        f"{np.sqrt(ratio):.1f} times what sampling their rows explains. {remedy}",
    )


def _sampling_variance(evidence: SearchResults) -> float | None:
    """Return the variance of one fold's score that its number of rows accounts for."""
    held_out, folds = usable_predictions(evidence, np.array([evidence.winner])), evidence.folds
    if not folds or np.mean([len(fold.test) for fold in folds]) < 10:
        return None
    if held_out is None:
        share = evidence.means[evidence.winner]
        variance = share * (1 - share) * np.mean([1 / len(fold.test) for fold in folds])
        return float(variance) if evidence.metric == "accuracy" else None
    y, P, w = held_out.target, held_out.predictions, held_out.weights
    variances = [
        (np.nan_to_num(held_out.metric.effects(y[f], P[:, f], w[f])) ** 2).sum()
        * (f.stop - f.start)
        / len(folds[held_out.fold[f.start]].test)
        for f in fold_slices(held_out)
    ]
    # A fold with no mistakes shows no variance, yet one more row could have gone wrong.
    one_row = np.mean([1 / len(fold.test) for fold in folds]) if held_out.metric.n_classes else 0
    variance = max(np.mean(variances), one_row**2)
    return float(variance) if variance > 1e-20 else None


def failed_fits(evidence: SearchResults) -> Finding | None:
    """Report the candidates that failed on some fold, and why."""
    failed = np.flatnonzero(evidence.failed.any(axis=1)).tolist()
    if not failed:
        return None
    first = evidence.params[failed[0]]
    common = {
        name: value
        for name, value in first.items()
        if all(name in evidence.params[i] and evidence.params[i][name] == value for i in failed)
        and any(each.get(name) != value for each in evidence.params)
    }
    listed = ", ".join(map(str, failed[:8])) + ", ..." * (len(failed) > 8)
    causes = Counter(filter(None, (evidence.causes[i] for i in failed))).most_common(2)
    cause = " ".join(text[:300] for text, _ in causes) or "error_score='raise' shows the cause."
    return Finding(
        "failed-fits",
        "warning",
        f"{len(failed):,} of {len(evidence.params):,} candidates failed (index {listed})"
        f"{f', all with {settings(common)}' if common else ''}. {cause} "
        "Correct those settings or take them out of the search.",
        params=list(common),
    )


def reused_folds(evidence: SearchResults) -> Finding | None:
    """Report folds that have judged several searches."""
    if not evidence.searches.any():
        return None
    return Finding(
        "reused-folds",
        "note",
        f"These folds have judged {evidence.searches.max() + 1} searches, {len(evidence.params):,} "
        "candidates in all, and the corrected score counts them all. Only fresh rows can confirm "
        "a gain found by searching again.",
    )
