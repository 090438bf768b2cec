"""Judge racing and Bayesian search by what they choose, on held-out rows.

python -m benchmarks.adaptive racing|bayes [--first-seed 0] [--seeds 5]

Qualities are held-out scores less the reference's, in standard errors of that score.
"""

import argparse
import time
import warnings
from collections import defaultdict
from typing import Any

import numpy as np
import optuna
from scipy.stats import loguniform, randint, uniform
from sklearn.base import clone
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.metrics import get_scorer
from sklearn.model_selection import HalvingRandomSearchCV, RandomizedSearchCV, check_cv
from threadpoolctl import threadpool_limits

import foldwise as fw
from benchmarks.tasks import Task, tasks
from benchmarks.timing import header, row
from benchmarks.workloads import DATA

SPACE = {
    "n_estimators": randint(10, 151),
    "learning_rate": loguniform(0.01, 0.5),
    "num_leaves": randint(3, 33),
    "min_child_samples": randint(3, 81),
    "colsample_bytree": uniform(0.3, 0.7),
}
SHARES = (0.125, 0.25, 0.5, 1.0)
# When each candidate was fully scored, its score and its parameters.
History = list[tuple[float, float, dict[str, Any]]]


def racing(seeds: range) -> None:
    results = defaultdict(list)
    for task in tasks(seeds, 3000):
        arguments = {"n_iter": 40, "cv": 10, "scoring": task.scoring, "random_state": task.seed}
        full, raced = (
            fw.RandomizedSearchCV(task.model, SPACE, race=race, **arguments).fit(task.X, task.y)
            for race in (False, True)
        )
        reference = task.predict(full)
        loss = (task.score(reference) - task.score(task.predict(raced))) / task.standard_error(
            reference
        )
        for name in (task.name, "all"):
            results[name].append((full.sharing_.fitted, raced.sharing_.fitted, loss))
    header("Data", "Fits without", "Fits with racing", "Fewer by", "Standard errors lost")
    for name in sorted(results, key=lambda name: name == "all"):
        full, raced, loss = np.mean(results[name], axis=0)
        row([name, full, raced, full / raced, round(loss, 2)])


def with_optuna(task: Task, prune: bool) -> tuple[History, float]:
    folds = list(check_cv(5, task.y, classifier=task.binary).split(task.X, task.y))
    scorer, history, start = get_scorer(task.scoring), [], time.perf_counter()

    def objective(trial: optuna.Trial) -> float:
        params = {
            "n_estimators": trial.suggest_int("n_estimators", 10, 150),
            "learning_rate": trial.suggest_float("learning_rate", 0.01, 0.5, log=True),
            "num_leaves": trial.suggest_int("num_leaves", 3, 32),
            "min_child_samples": trial.suggest_int("min_child_samples", 3, 80),
            "colsample_bytree": trial.suggest_float("colsample_bytree", 0.3, 1.0),
        }
        scores = []
        for step, (train, test) in enumerate(folds):
            model = clone(task.model).set_params(**params).fit(task.X[train], task.y[train])
            scores.append(scorer(model, task.X[test], task.y[test]))
            trial.report(scores[-1], step)
            if prune and step < len(folds) - 1 and trial.should_prune():
                return np.mean(scores)  # as the pruner's documentation advises
        history.append((time.perf_counter() - start, np.mean(scores), params))
        return np.mean(scores)

    sampler, pruner = optuna.samplers.TPESampler(seed=task.seed), optuna.pruners.WilcoxonPruner()
    optuna.create_study(direction="maximize", sampler=sampler, pruner=pruner).optimize(
        objective, 50
    )
    return history, time.perf_counter() - start


def with_foldwise(task: Task, race: bool, seconds: float) -> History:
    arguments = {"scoring": task.scoring, "random_state": task.seed, "refit": False}
    search = fw.BayesSearchCV(
        task.model, SPACE, n_iter=1000, race=race, time_budget=seconds, **arguments
    )
    [table] = search.fit(task.X, task.y)._run.tables
    history = zip(table.finished.max(axis=1), table.ranking().means, table.params, strict=True)
    return [entry for entry in history if np.isfinite(entry[0])]


def with_scikit_learn(task: Task, halving: bool) -> History:
    arguments = {"scoring": task.scoring, "random_state": task.seed, "refit": False}
    if halving:
        search = HalvingRandomSearchCV(
            task.model,
            SPACE,
            n_candidates=50,
            min_resources="exhaust",
            return_train_score=False,
            **arguments,
        )
        start = time.perf_counter()
        search.fit(task.X, task.y)
        return [(time.perf_counter() - start, search.best_score_, search.best_params_)]
    results = (
        RandomizedSearchCV(task.model, SPACE, n_iter=50, **arguments)
        .fit(task.X, task.y)
        .cv_results_
    )
    ends = np.cumsum(5 * (results["mean_fit_time"] + results["mean_score_time"]))
    return list(zip(ends, results["mean_test_score"], results["params"], strict=True))


def choice(history: History, seconds: float) -> dict[str, Any] | None:
    return max(
        (entry for entry in history if entry[0] <= seconds),
        key=lambda entry: entry[1],
        default=[None] * 3,
    )[2]


def bayes(seeds: range) -> None:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    qualities, halving = defaultdict(list), []
    for task in tasks(seeds, 2000):
        plain, seconds = with_optuna(task, prune=False)
        reference = task.held_out(choice(plain, seconds))
        level, error = task.score(reference), task.standard_error(reference)
        histories = {
            "Optuna, TPE": plain,
            "Optuna, TPE and Wilcoxon pruner": with_optuna(task, prune=True)[0],
            "scikit-learn, random": with_scikit_learn(task, halving=False),
            "scikit-learn, halving": with_scikit_learn(task, halving=True),
            "BayesSearchCV": with_foldwise(task, False, seconds / 2),
            "BayesSearchCV, race=True": with_foldwise(task, True, seconds / 2),
        }
        [(ended, _, params)] = histories.pop("scikit-learn, halving")
        halving.append((ended / seconds, (task.score(task.held_out(params)) - level) / error))
        for name, history in histories.items():
            for share in SHARES[: 3 if name.startswith("Bayes") else 4]:
                if params := choice(history, share * seconds):
                    qualities[name, share].append(
                        (task.score(task.held_out(params)) - level) / error
                    )
    header("Search", *(f"At {share:g} of Optuna's time" for share in SHARES))
    runs = len(qualities["Optuna, TPE", 1.0])
    for name in histories:
        cells = [qualities[name, share] for share in SHARES]
        row(
            [
                name,
                *(
                    f"{np.mean(c):+.2f} ± {np.std(c) / np.sqrt(runs):.2f}" if len(c) == runs else ""
                    for c in cells
                ),
            ]
        )
    share, quality = np.mean(halving, axis=0)
    print(f"\nHalving answers only at its end: {quality:+.2f}, at {share:.2f} of the time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("which", choices=["racing", "bayes"])
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    if not DATA.is_dir():
        return print("Skipped: the public data files are not beside this checkout.")
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        globals()[arguments.which](
            range(arguments.first_seed, arguments.first_seed + arguments.seeds)
        )


if __name__ == "__main__":
    main()
