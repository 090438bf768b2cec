"""What the report says in words: the scores' origins, the winner, and the methods."""

from typing import NamedTuple

import numpy as np

from foldwise._typing import Interval
from foldwise.analysis.wording import mean_and_std, number, settings, span
from foldwise.reporting.ranking import DROPPED, FAILED, short_names, statuses
from foldwise.reporting.record import Record

_SCHEMES = {
    "shuffled": ("at random", "shuffled"),
    "stratified": ("at random within each class", "stratified"),
    "group": ("as whole groups of {}", "grouped"),
    "time": ("as the latest by {}", "walk-forward"),
}


class Score(NamedTuple):
    """One of the three scores, and where it came from."""

    name: str
    value: str
    detail: str
    origin: str


def scores(record: Record) -> list[Score]:
    """Return the best cross-validated score, the corrected estimate and the test score."""
    verdict = record.verdict
    best = Score(
        "Best cross-validated score",
        number(verdict.best_score),
        f"± {number(verdict.std)} over {count(verdict.n_folds, 'fold')}",
        "The winner's mean and standard deviation over the validation folds: scikit-learn's "
        f"best_score_. These same folds chose it from {count(verdict.n_candidates, 'candidate')}, "
        "so whatever it gained on them by chance is counted as skill.",
    )
    corrected = Score(
        "Corrected estimate",
        number(verdict.estimate),
        f"95% interval {span(verdict.interval)}",
        f"From a {verdict.method}. The choice of the winner is replayed on each resample, and "
        "that winner is scored on what the resample left out. This is the score to expect on "
        "new data.",
    )
    return [best, corrected, _test_score(record)]


def _test_score(record: Record) -> Score:
    study = record.study
    if study is None:
        origin = "This search had no test set. Rows kept from it can confirm the estimate, once."
        return Score("Test score", "none", "no test set in this search", origin)
    rows = count(study.design.test_rows, "row")
    if not study.openings:
        origin = f"{rows} were set aside before any fit. This page holds no value of theirs."
        return Score("Test score", "sealed", f"{rows} unopened", origin)
    first, last = study.openings[0], study.openings[-1]
    origin = (
        f"The winner was fitted again on the training rows, and scored on {rows} that were set "
        f"aside before any fit. {last.remark}"
    ).rstrip()
    detail = f"95% interval {span(last.interval)}"
    if len(study.openings) > 1:
        detail += "; reopened"
        origin += (
            f" They have been opened {len(study.openings)} times, so only the first score, "
            f"{number(first.score)} ({span(first.interval)}), is free of choices made after it."
        )
    if last.candidate != record.verdict.winner:
        detail += "; of an earlier winner"
        origin += " The score is that of an earlier winner: the present one has not been tested."
    return Score("Test score", number(last.score), detail, origin)


def winner(record: Record) -> str:
    """Name the winner and its settings."""
    params, family = record.verdict.params, record.results.families[record.verdict.winner]
    short = {new: params[old] for old, new in short_names(params).items()}
    return f"{family} with {settings(short)}" if params else family


def methods(record: Record) -> str:
    """Write a paragraph that can go into a paper."""
    verdict, study = record.verdict, record.study
    sentences = [_data_sentence(record), _search_sentence(record), _losses_sentence(record)]
    rule = {
        "best": "The candidate with the highest mean score",
        "simplest": "The simplest candidate that was not significantly worse than the best",
        "custom": "The candidate that a custom rule preferred",
    }[record.results.rule]
    sentences += [
        f"{rule} was selected ({winner(record)}); it scored "
        f"{mean_and_std(verdict.best_score, verdict.std)} (mean ± standard deviation over folds).",
        f"Corrected for this selection by a {verdict.method} (after Tsamardinos et al., 2018), "
        f"the estimate was {_with_interval(verdict.estimate, verdict.interval)}.",
    ]
    if verdict.baseline is not None:
        sentences.append(f"The best constant prediction scored {number(verdict.baseline)}.")
    if study and study.nested:
        which = " of the winner's search" * (len(study.searches) > 1)
        sentences.append(f"Nested cross-validation{which} gave {_with_interval(*study.nested)}.")
    return " ".join(filter(None, [*sentences, *_test_sentences(record)]))


def _data_sentence(record: Record) -> str:
    if not record.study:
        return ""
    design = record.study.design
    how = _SCHEMES[design.scheme][0].format(design.split_column)
    weights = f" Rows were weighted by {design.weight}." if design.weight else ""
    return (
        f"We predicted {design.schema.target} from {count(len(design.schema.columns), 'feature')}. "
        f"Of {design.rows:,} rows, {design.test_rows:,} were set aside {how} before any fit "
        f"(seed {design.seed}), and {design.train_rows:,} were used for model selection, with all "
        f"preprocessing fitted inside the folds.{weights}"
    )


def _search_sentence(record: Record) -> str:
    results, verdict = record.results, record.verdict
    families = list(dict.fromkeys(results.families))
    kinds = ", ".join(families) if len(families) <= 8 else f"{len(families):,} kinds of model"
    scheme = "walk-forward" if results.cv.walks_forward else ""
    scheme = _SCHEMES[record.study.design.scheme][1] if record.study else scheme
    on = count(results.done.shape[1], f"{scheme} cross-validation fold".strip())
    searches = f", in {results.searches.max() + 1} searches" * bool(results.searches.any())
    tried = count(verdict.n_candidates, "candidate")
    return f"We scored {tried} ({kinds}) by {verdict.metric} on {on}{searches}."


def _losses_sentence(record: Record) -> str:
    counts = np.bincount(statuses(record), minlength=FAILED + 2)
    fates = zip(counts[DROPPED:], ("stopped early", "failed", "never started"), strict=True)
    parts = [f"{n:,} {fate}" for n, fate in fates if n]
    return f"Of these, {' and '.join(parts)}." * bool(parts)


def _test_sentences(record: Record) -> list[str]:
    if not record.study:
        return []
    openings, sentences = record.study.openings, []
    for i, each in enumerate(openings):
        who = (
            "the selected model" if each.candidate == record.verdict.winner else "an earlier winner"
        )
        when = "When they were opened again" if i else "On the rows set aside"
        sentences.append(f"{when}, {who} scored {_with_interval(each.score, each.interval)}.")
    return sentences or ["The rows set aside have not been scored."]


def _with_interval(score: float, interval: Interval) -> str:
    return f"{number(score)} (95% interval {span(interval)})"


def count(n: int, noun: str) -> str:
    """Write a number of things."""
    return f"{n:,} {noun}{'s' * (n != 1)}"
