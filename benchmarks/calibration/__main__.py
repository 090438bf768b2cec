"""Print the calibration table of docs/methods.md: ``python -m benchmarks.calibration``."""

import argparse
import pickle
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks import timing
from benchmarks.calibration.settings import LOG_LOSS, MAE, SETTINGS, drawn
from benchmarks.calibration.simulate import nested, run
from foldwise.analysis.verdict import judge
from foldwise.core.cv.plan import CVPlan

COLUMNS = (
    "Data", "Signal", "Rows", "Metric", "Search", "True score", "`best_score_` bias",
    "Nested CV bias", "Verdict bias", "Standard error", "Coverage", "Width", "Misses",
)  # fmt: skip
NAMES = {
    LOG_LOSS: "log loss",
    MAE: "MAE",
    "r2": "R2",
    "roc_auc": "AUC",
    "f1": "F1",
    "f1_macro": "macro F1",
}


def results(function, setting, seeds, cache):
    """Return `function` of each seed, from the cache where it has them."""
    file = cache and cache / f"{function.__name__} {' '.join(map(str, setting))}.pickle"
    known = pickle.loads(file.read_bytes()) if file and file.exists() else {}
    if missing := [seed for seed in seeds if seed not in known]:
        known |= {seed: function(setting, seed) for seed in missing}
        if file:
            file.write_bytes(pickle.dumps(known))
    return [known[seed] for seed in seeds]


def row(setting, verdicts, truth, nested_scores):
    """Return one setting's cells."""
    estimates = np.array([verdict.estimate for verdict in verdicts])
    errors = estimates - truth
    # Nesting runs on few data sets, so it is measured against the verdict on the same ones.
    nested_gaps = nested_scores - estimates[: len(nested_scores)]
    low, high = np.array([verdict.interval for verdict in verdicts]).T
    bias, spread = errors.mean(), errors.std(ddof=1)
    coverage = np.mean((low <= truth) & (truth <= high))
    width = np.mean(high - low) / (2 * 1.96 * spread)
    unbounded = setting.metric in (LOG_LOSS, MAE, "r2")
    met = {
        "bias": abs(bias) <= spread / 2 if unbounded else -0.03 <= bias <= 0.02,
        "coverage": coverage >= 0.92,
        "width": width <= 1.6,
    }
    return [
        *map(str, setting[:3]),
        NAMES.get(setting.metric, setting.metric),
        setting.model + ("" if setting.kind == "grid" else f", {setting.kind}"),
        f"{truth.mean():.3f}",
        f"{np.mean([verdict.best_score for verdict in verdicts] - truth):+.3f}",
        f"{bias + nested_gaps.mean():+.3f}" if nested_scores else "",
        f"{bias:+.3f}",
        f"{spread:.3f}",
        f"{coverage:.1%}",
        f"{width:.2f}",
        ", ".join(name for name, ok in met.items() if not ok),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=500)
    parser.add_argument("--nested-repeats", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=2000)
    parser.add_argument("--drawn", type=int, help="run so many random settings instead")
    parser.add_argument("--split-scores", action="store_true", help="discard predictions and folds")
    parser.add_argument("--cache", type=Path, help="a folder in which to keep the searches")
    options = parser.parse_args()
    if options.cache:
        options.cache.mkdir(exist_ok=True)
    seeds = range(options.first_seed, options.first_seed + options.repeats)
    timing.header(*COLUMNS)
    warned, missed, settings = [], 0, drawn(options.drawn) if options.drawn else SETTINGS
    for setting in settings:
        searches, truth = zip(*results(run, setting, seeds, options.cache), strict=True)
        verdicts = [
            judge(
                replace(
                    s, out_of_fold=None, cv=CVPlan(s.cv.n_splits, s.cv.test_ratio, s.cv.ordered)
                )
                if options.split_scores
                else s
            )
            for s in searches
        ]
        nested_scores = results(nested, setting, seeds[: options.nested_repeats], options.cache)
        cells = row(setting, verdicts, np.array(truth), nested_scores)
        timing.row(cells)
        missed += bool(cells[-1])
        if setting.signal in ("strong", "near-perfect"):
            warned += [any(f.severity == "warning" for f in v.findings) for v in verdicts]
    print(f"\n{missed} of {len(settings)} settings miss a figure.")
    print(f"{np.mean(warned):.1%} of {len(warned):,} searches with a clear signal gave a warning.")
    sys.exit(bool(missed or np.mean(warned) >= 0.05))


if __name__ == "__main__":
    main()
