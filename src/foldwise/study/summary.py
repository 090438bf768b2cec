"""A study's state as text and as JSON."""

from foldwise._typing import Json
from foldwise.analysis.wording import TextTable, json_ready, mean_and_std, number, settings, span
from foldwise.core.results.results import SearchResults
from foldwise.study.storage.history import History
from foldwise.study.test_evaluation import recorded_result
from foldwise.table import Design


def leaderboard(results: SearchResults) -> list[Json]:
    """Return each family's best candidate, the winner first."""
    best: dict[str, int] = {}
    for candidate in results.order.tolist():
        if results.valid[candidate] or candidate == results.winner:
            best.setdefault(results.families[candidate], candidate)
    return [
        {
            "model": family,
            "mean": float(results.means[i]),
            "std": float(results.scores[i, results.done[i]].std()),
            "folds": int(results.done[i].sum()),
            "candidates": results.families.count(family),
            "params": results.params[i],
        }
        for family, i in best.items()
    ]


def as_data(design: Design, history: History) -> Json:
    """Return the object that ``--json`` prints."""
    summary = design.summary()
    if not history.searches:
        return summary | {"winner": None, "candidates": 0, "test": None}
    verdict, board = history.verdict(), leaderboard(history.results)
    summary["findings"] += [finding.to_dict() for finding in verdict.findings]
    summary["winner"] = {key: board[0][key] for key in ("model", "params")}
    summary["candidates"] = verdict.n_candidates
    for name in ("best_score", "std", "estimate", "interval", "method", "baseline"):
        summary[name] = getattr(verdict, name)
    latest = next(reversed(history.nested.values()), None)
    summary |= {"leaderboard": board, "fits": _fits(history)}
    summary["nested"] = history.nested.get(history.winning_key, latest)
    summary["test"] = recorded_result(design, history).to_dict() if history.openings else None
    return json_ready(summary)  # type: ignore[no-any-return]


def design_blocks(design: Design) -> list[str | TextTable]:
    """Return the decisions about the data, and its findings."""
    return ["\n".join(design.decisions()), *map(str, design.findings)]


def as_blocks(design: Design, history: History) -> list[str | TextTable]:
    """Return the verdict, the leaderboard, the test result and the findings about the search."""
    if not history.searches:
        return ["No search has finished yet."]
    verdict, fits = history.verdict(), _fits(history)
    table = [["model", design.metric, "candidates", "best settings"]]
    for row in leaderboard(history.results):
        score = mean_and_std(row["mean"], row["std"])
        if row["folds"] < design.n_folds:
            score = f"dropped after {row['folds']} of {design.n_folds} folds"
        table.append([row["model"], score, f"{row['candidates']:,}", settings(row["params"])])
    restored = f", and {fits['restored']:,} fold scores came from the earlier run" * bool(
        fits["restored"]
    )
    lines = [
        f"Winner: {table[1][0]} ({table[1][3]})",
        f"Fits: {fits['saved']:,} of {fits['requested']:,} saved by sharing and racing; "
        f"{fits['fitted']:,} were run{restored}",
    ]
    lines += [f"Searched: {entry['description']}" for entry in history.searches.values()]
    for nested in history.nested.values():
        lines.append(
            f"Nested cross-validation of {nested['search']}: {number(nested['estimate'])} "
            f"(95% interval {span(nested['interval'])})"
        )
    tested: list[str | TextTable] = [f"The test set of {design.test_rows:,} rows is sealed."]
    if history.openings:
        tested = recorded_result(design, history).outcome()
        tested += ["That score is from before the latest search."] * (not history.current_opening)
    return [verdict.summary(), table, "\n".join(lines), *tested, *map(str, verdict.findings)]


def _fits(history: History) -> dict[str, int]:
    entries = [entry["fits"] for entry in history.searches.values()]
    fits = {key: sum(entry[key] for entry in entries) for key in entries[0]}
    return fits | {"saved": max(0, fits["requested"] - fits["fitted"] - fits["restored"])}
