"""Findings about the scores of a search."""

from collections import Counter

import numpy as np
from scipy import special

from foldwise._typing import Floats, Params
from foldwise.analysis.checks.advice import Advice
from foldwise.analysis.estimation.estimate import Estimate
from foldwise.analysis.estimation.resampling import DEPENDENCE, error_from_folds, usable_predictions
from foldwise.analysis.wording import KNOWN_GROUPS, number, settings
from foldwise.core.cv.plan import CVPlan
from foldwise.core.finding import Finding
from foldwise.core.results.results import SearchResults


def no_signal(results: SearchResults, estimate: Estimate) -> Finding | None:
    """Report a winner that does not beat a constant prediction by the margin of a test."""
    score, margin, known = estimate.score, estimate.lead_needed, estimate.baseline is not None
    baseline = estimate.baseline if known else results.chance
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
        "out chance. More tuning will not help: look for better features, more rows or other "
        "models.",
    )


def no_gain(results: SearchResults, untuned: Floats) -> Finding | None:
    """Report a winner that is not significantly better than the untuned estimator's folds."""
    pair = np.array([untuned, results.scores[results.winner]])
    shared = np.isfinite(pair).all(axis=0)
    if not shared.any():
        return None
    error = error_from_folds(pair[:, shared], results.cv)
    (before, after), margin = error.scores, error.margins(1)[0]
    if after - before > margin + 1e-12:
        return None
    return Finding(
        "no-gain",
        "note",
        f"The estimator scores {before:.4g} untuned and {after:.4g} tuned; it takes a gain of "
        f"{margin:.2g} to rule out chance. Keep its settings, or try other models or features.",
    )


def known_groups(cv: CVPlan) -> Finding | None:
    """Report folds that have rows of one group on both sides."""
    if not cv.divides_groups:
        return None
    remedy = "To score new groups, use GroupKFold, or list splits that keep each group whole."
    return Finding("known-groups", "note" if cv.ordered else "warning", f"{KNOWN_GROUPS} {remedy}")


def unweighted(fit_params: Params, score_params: Params) -> list[Finding]:
    """Report weights that reach the fits but not the scores."""
    names = [k for k, v in fit_params.items() if k.endswith("sample_weight") and v is not None]
    if not names or score_params.get("sample_weight") is not None:
        return []
    weights = np.asarray(fit_params[names[0]], float)
    message = (
        f"The fits were weighted by {names[0]} (from {weights.min():.3g} to {weights.max():.3g}) "
        "but the scores were not, so the winner is the best for equal weights. To weight both, "
        "enable metadata routing and call set_score_request(sample_weight=True) on the scorer."
    )
    return (
        [Finding("unweighted-score", "warning", message, params=names)] if np.ptp(weights) else []
    )


def plateau_note(
    results: SearchResults, plateau: list[int], simplest: int, advice: Advice
) -> Finding | None:
    """Report the candidates that are not significantly worse than the winner."""
    if len(plateau) < 2:
        return None
    named = settings(results.params[simplest])
    if family := unsaid_family(results, simplest):
        named = f"{family} ({named})"
    scores = results.means[plateau]
    return Finding(
        "plateau",
        "note",
        f"{len(plateau):,} of {len(results.params):,} candidates, the winner included, are level "
        f"within noise, scoring {number(scores.min())} to {number(scores.max())}. The simplest is "
        f"{'the winner' if simplest == results.winner else named + advice.choose_simplest}.",
    )


def unsaid_family(results: SearchResults, candidate: int) -> str:
    """Return a candidate's kind of model, if several competed and its settings do not name it."""
    family = results.families[candidate]
    said = any(str(value).startswith(f"{family}(") for value in results.params[candidate].values())
    return "" if said or len(set(results.families)) == 1 else family


def fit_quality(results: SearchResults, baseline: float | None, error: float) -> Finding | None:
    """Report a winner that fits its training rows far better than others, or hardly at all."""
    seen = results.winners_folds
    train, test = (
        results.train_scores[results.winner, seen].mean(),
        results.means[results.winner],
    )
    perfect = results.metric.range([train, test]).best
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


def unstable(results: SearchResults) -> Finding | None:
    """Report folds whose scores differ far more than the rows within them explain."""
    scores = results.scores[results.winner, results.winners_folds]
    expected = _sampling_variance(results)
    if len(scores) < 2 or not expected:
        return None
    ratio = scores.var(ddof=1) / expected
    if ratio < 4 or special.chdtrc(len(scores) - 1, ratio * (len(scores) - 1)) > 1e-3:
        return None
    foreseen = results.cv.ordered or results.cv.whole_groups is not None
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


def _sampling_variance(results: SearchResults) -> float | None:
    """Return the variance of one fold's score that its number of rows accounts for."""
    predictions, folds = usable_predictions(results, np.array([results.winner])), results.cv.folds
    if not folds or np.mean([len(fold.test) for fold in folds]) < 10:
        return None
    if predictions is None:
        share = results.means[results.winner]
        variance = share * (1 - share) * np.mean([1 / len(fold.test) for fold in folds])
        return float(variance) if results.metric.is_share_of_rows else None
    y, P, w = predictions.target, predictions.predictions, predictions.weights
    variances = [
        (np.nan_to_num(predictions.metric.influence(y[f], P[:, f], w[f])) ** 2).sum()
        * (f.stop - f.start)
        / len(folds[predictions.fold[f.start]].test)
        for f in predictions.fold_slices()
    ]
    # A fold with no mistakes shows no variance, yet one more row could have gone wrong.
    one_row = np.mean([1 / len(fold.test) for fold in folds]) if predictions.metric.n_classes else 0
    variance = max(np.mean(variances), one_row**2)
    return float(variance) if variance > 1e-20 else None


def failed_fits(results: SearchResults) -> Finding | None:
    """Report the candidates that failed on some fold, and why."""
    failed = np.flatnonzero(results.failed.any(axis=1)).tolist()
    if not failed:
        return None
    first = results.params[failed[0]]
    common = {
        name: value
        for name, value in first.items()
        if all(name in results.params[i] and results.params[i][name] == value for i in failed)
        and any(each.get(name) != value for each in results.params)
    }
    listed = ", ".join(map(str, failed[:8])) + ", ..." * (len(failed) > 8)
    causes = Counter(filter(None, (results.causes[i] for i in failed))).most_common(2)
    cause = " ".join(text[:300] for text, _ in causes) or "error_score='raise' shows the cause."
    return Finding(
        "failed-fits",
        "warning",
        f"{len(failed):,} of {len(results.params):,} candidates failed (index {listed})"
        f"{f', all with {settings(common)}' if common else ''}. {cause} "
        "Correct those settings or take them out of the search.",
        params=list(common),
    )


def reused_folds(results: SearchResults) -> Finding | None:
    """Report folds that have judged several searches."""
    if not results.searches.any():
        return None
    return Finding(
        "reused-folds",
        "note",
        f"These folds have judged {results.searches.max() + 1} searches, {len(results.params):,} "
        "candidates in all, and the corrected score counts them all. Only fresh rows can confirm "
        "a gain found by searching again.",
    )


def other_scores(scores: Floats, again: Floats) -> list[Finding]:
    """Report a search whose candidates scored otherwise when they were evaluated again."""
    if np.allclose(scores, again, rtol=1e-6, atol=1e-9):
        return []
    message = (
        "Evaluated again for their predictions, the candidates' split scores moved by up to "
        f"{np.abs(scores - again).max():.2g}. That is harmless if the estimator or the splitter "
        "has no seed. If the search had weights or other data, the estimate is not its own: fit "
        "it with foldwise's class instead."
    )
    return [Finding("other-scores", "note", message)]
