"""Time what scikit-learn has no name for, beside the code that people write instead.

python -m benchmarks.beyond [--jobs 2] [WORD]

Commands and their peers each run in a new process, so those times include the start.
"""

import io
import subprocess
import sys
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import optuna
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import loguniform, ttest_rel
from sklearn import datasets, metrics
from sklearn import model_selection as original
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB

import foldwise as fw
from benchmarks.timing import NOISE, compare_all
from benchmarks.workloads import scaled

STRENGTHS = np.logspace(-3, 2, 8).tolist()
CONFIG = f"""
[[search]]
pipeline = ["sklearn.preprocessing.StandardScaler", "sklearn.linear_model.LogisticRegression"]
grid = {{ logisticregression__C = {STRENGTHS} }}
"""
# The same search, test and saved model, without foldwise's checks, verdict and report.
RUN = """
import pickle, pandas as pd
from sklearn import linear_model, model_selection as ms, pipeline, preprocessing
X = pd.read_csv("table.csv"); y = X.pop("y")
X, X_test, y, y_test = ms.train_test_split(X, y, test_size=0.2, stratify=y, random_state=0)
model = pipeline.make_pipeline(preprocessing.StandardScaler(), linear_model.LogisticRegression())
search = ms.GridSearchCV(model, dict(logisticregression__C={}), scoring="roc_auc", n_jobs={})
print(search.fit(X, y).score(X_test, y_test))
pickle.dump(search.best_estimator_, open("model.pkl", "wb"))
"""
# With them: a look at the data, and an estimate that allows for the search.
WHOLE = """
import skrub
skrub.TableReport(X.assign(y=y), verbose=0).write_html("report.html")
print(ms.cross_val_score(search, X, y, scoring="roc_auc").mean())
"""
CHECK = "import pandas, skrub; skrub.TableReport(pandas.read_csv('table.csv'), verbose=0).json()"
PREDICT = """
import pickle, pandas as pd
X, model = pd.read_csv("table.csv").drop(columns="y"), pickle.load(open("model.pkl", "rb"))
pd.DataFrame(model.predict_proba(X)).assign(prediction=model.predict(X)).to_csv("theirs.csv")
"""


def functions(X, y, jobs):
    model, grid = scaled(LogisticRegression()), {"model__C": STRENGTHS}
    search = original.GridSearchCV(model, grid, n_jobs=jobs)
    models = {"logistic": model, "ridge": scaled(RidgeClassifier()), "bayes": GaussianNB()}

    def score(model):
        return original.cross_val_score(model, X, y, n_jobs=jobs)

    def with_optuna():
        def objective(trial):
            strength = trial.suggest_float("C", 1e-3, 100, log=True)
            return score(clone(model).set_params(model__C=strength)).mean()

        study = optuna.create_study(direction="maximize")
        study.optimize(objective, n_trials=20)
        clone(model).set_params(model__C=study.best_params["C"]).fit(X, y)

    def paired_tests():
        scores = list(map(score, models.values()))
        return [
            ttest_rel(one, other) for one, other in zip(scores, np.roll(scores, 1, 0), strict=True)
        ]

    def hold_outs():
        for seed in range(10):
            X_train, X_test, y_train, y_test = original.train_test_split(X, y, random_state=seed)
            clone(model).fit(X_train, y_train).score(X_test, y_test)

    space, ours = {"model__C": loguniform(1e-3, 100)}, fw.GridSearchCV(model, grid, n_jobs=jobs)
    bayes = fw.BayesSearchCV(model, space, n_iter=20, n_jobs=jobs)
    nested = partial(original.cross_val_score, search, X, y)
    yield "BayesSearchCV", "Optuna", with_optuna, partial(bayes.fit, X, y)
    yield "nested_cv", "a search in `cross_val_score`", nested, partial(fw.nested_cv, search, X, y)
    yield "search and verdict", "the same", nested, lambda: fw.verdict(ours.fit(X, y))
    yield "compare", "t tests", paired_tests, partial(fw.compare, models, X, y, n_jobs=jobs)
    yield "split_luck", "a loop", hold_outs, partial(fw.split_luck, model, X, y, n_jobs=jobs)


def figures(X, y, jobs):
    def theirs(display, *arguments):
        figure = Figure(layout="constrained")
        display(*arguments, ax=figure.add_subplot())
        figure.savefig(io.BytesIO())

    def ours(plot, predicted, **known):
        plot(fw.plot.diagnose(y, predicted, **known)).savefig(io.BytesIO())

    model = LogisticRegression().fit(X, y)
    labels, scores = model.predict(X), model.predict_proba(X)[:, 1]
    known = {"classes": [0, 1], "scores": scores, "positive": 1}
    for name, display, given in [
        ("confusion", metrics.ConfusionMatrixDisplay, labels),
        ("roc", metrics.RocCurveDisplay, scores),
        ("precision_recall", metrics.PrecisionRecallDisplay, scores),
        ("residuals", metrics.PredictionErrorDisplay, scores),
    ]:
        plot = partial(ours, getattr(fw.plot, name))
        plot = partial(plot, scores) if name == "residuals" else partial(plot, labels, **known)
        peer = partial(theirs, display.from_predictions, y, given)
        yield f"plot.{name}", f"`{display.__name__}`", peer, plot


def commands(X, y, jobs):
    with TemporaryDirectory() as folder:
        table = pd.DataFrame(X).round(4).add_prefix("x").assign(y=y)
        table.to_csv(Path(folder, "table.csv"), index=False)
        Path(folder, "search.toml").write_text(CONFIG)

        def python(*words):
            subprocess.run([sys.executable, *words], cwd=folder, check=True, capture_output=True)

        def foldwise(line):
            python("-m", "foldwise", *line.split())

        def run(numbers=count()):  # noqa: B008 (each run needs a new study)
            flags = f"--config search.toml --folds 5 --jobs {jobs} --test"
            foldwise(f"run table.csv --target y {flags} --out study{next(numbers)}")

        script = partial(python, "-c", RUN.format(STRENGTHS, jobs))
        run(), script()
        yield "foldwise run", "a script that only searches", script, run
        whole = partial(python, "-c", RUN.format(STRENGTHS, jobs) + WHOLE)
        yield "foldwise run", "one that also checks and nests", whole, run
        check = partial(foldwise, "check table.csv --target y")
        yield "foldwise check", "skrub's `TableReport`", partial(python, "-c", CHECK), check
        predict = partial(foldwise, "predict study0 table.csv --out ours.csv")
        yield "foldwise predict", "a script", partial(python, "-c", PREDICT), predict
        for name in ("test", "show", "report"):
            start = partial(python, "-c", "import sklearn.model_selection")
            yield (
                f"foldwise {name}",
                "importing scikit-learn",
                start,
                partial(foldwise, f"{name} study0"),
            )
        yield "foldwise --help", "importing scikit-learn", start, partial(foldwise, "--help")


def cases(jobs, word):
    for n_rows in (300, 100_000):
        X, y = datasets.make_classification(n_rows, 20, flip_y=0.1, random_state=4)
        for group in (functions, figures, commands):
            for name, peer, theirs, ours in group(X, y, jobs) if word in group.__name__ else ():
                floor = NOISE if group is functions else 0
                yield f"{name}, {n_rows:,} rows, beside {peer}", floor, theirs, ours


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    compare_all(cases, __doc__)
