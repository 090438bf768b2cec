import numpy as np
import pandas as pd
import pytest

import foldwise as fw
from foldwise.errors import InputError
from foldwise.study.models import catalogue, families, proposer
from foldwise.study.searches import built_in
from tests.study.tables import mixed, numbers

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    ("target", "other", "floor"), [("y", "amount", 0.75), ("amount", "y", 0.4)]
)
def test_every_family_fits_every_kind_of_column(target, other, floor, tmp_path):
    study = fw.Study.create(tmp_path, mixed(), target, drop=other, folds=2)
    names = [*families.FAMILIES, *families.EXTRAS]
    board = study.search(names, n_jobs=1).leaderboard()
    assert sorted(board.model) == sorted(names) and (board.folds == 2).all()
    assert not study.record().results.failed.any() and board["mean"][0] > floor


@pytest.mark.parametrize(
    ("family", "metric"),
    [("xgboost", "f1_macro"), ("svm", "balanced_accuracy"), ("svm", "neg_log_loss")],
)
def test_winners_give_the_original_labels_and_probabilities(family, metric, tmp_path):
    frame = numbers()
    frame["y"] = pd.cut(frame.a + frame.b, [-9, -0.5, 0.5, 9], labels=["low", "mid", "high"])
    frame["a"] += np.random.default_rng(5).normal(0, 0.2, 100)
    study = fw.Study.create(tmp_path, frame, "y", metric=metric, folds=2).search(family)
    predicted = study.predict(frame)
    assert (predicted.prediction == frame.y.astype(str)).mean() > 0.7
    assert list(predicted.iloc[:, 1:].idxmax(axis=1)) == list("probability_" + predicted.prediction)
    assert np.isfinite(study.test().interval).all()


def test_the_positive_label_is_the_one_scored(tmp_path):
    from sklearn.metrics import f1_score
    from sklearn.model_selection import cross_val_score

    study = fw.Study.create(tmp_path, numbers(), "y", metric="f1", positive="no", folds=3)
    record = study.search("linear").record()
    rows = numbers().iloc[record.study.train_rows]
    folds = [(fold.train, fold.test) for fold in record.results.cv.folds]

    def score(model, X, y):
        return f1_score(y, model.predict(X), pos_label="no")

    expected = cross_val_score(study.model, rows[["a", "b", "c"]], rows.y, cv=folds, scoring=score)
    assert record.verdict.best_score == pytest.approx(expected.mean())


def test_many_categories_and_weights(tmp_path):
    random = np.random.default_rng(0)
    shop = random.integers(60, size=600)
    frame = pd.DataFrame({"shop": [f"s{k}" for k in shop], "w": random.uniform(1, 2, 600)})
    frame["y"] = (random.normal(size=60)[shop] * 5 + random.normal(size=600)).round()
    study = fw.Study.create(tmp_path, frame, "y", group="none", weight="w", folds=2)
    assert study.search("linear").verdict().estimate > 0.8
    with pytest.raises(InputError, match="neighbors cannot use --weight"):
        study.search("neighbors")


def test_a_budget_goes_to_the_promising_family(tmp_path, monkeypatch):
    monkeypatch.setattr(proposer, "_MAX_CANDIDATES", 70)
    frame = numbers(150)
    frame["y"] = np.sin(2 * frame.a) + frame.b * frame.c / 2
    study = fw.Study.create(tmp_path, frame, "y", folds=3)
    plain = study.search("svm").verdict().best_score
    board = study.search("svm,forest,linear", time_budget=600, n_jobs=1).leaderboard()
    tried = dict(zip(board.model, board.candidates, strict=True))
    assert tried["svm"] > 16 + tried["forest"] and board["mean"][0] >= plain


def test_a_spent_budget_still_gives_a_winner(fresh):
    board = fresh.search(time_budget=0.001).leaderboard()
    assert list(board.model) == ["linear"] and board.folds[0] == 3


def test_large_tables_train_on_a_sample(monkeypatch, tmp_path):
    monkeypatch.setattr(built_in, "_MOST_ROWS", 300)
    monkeypatch.setattr(catalogue, "_KERNEL_ROWS", 300)
    study = fw.Study.create(tmp_path / "large", numbers(1000), "y", folds=2).search("svm")
    assert "sample of about" in str(study) and study.verdict().params["kernel"] == "nystroem"
    assert study.test().score > 0.8


def test_a_budget_limits_the_rows_of_the_refit(monkeypatch, tmp_path):
    monkeypatch.setattr(built_in, "_FEWEST_ROWS", 100)
    study = fw.Study.create(tmp_path, numbers(2000), "y", folds=2).search(time_budget=0.01)
    scaler = study.model["prepare"].named_transformers_["numbers"][-1]
    assert 300 < scaler.n_samples_seen_ < 500 and "the winner on 400" in str(study)


def test_nested_cross_validation_of_the_catalogue(searched):
    nested = searched.search("linear", nested=True).to_dict()["nested"]
    assert nested["interval"][0] < nested["estimate"] <= searched.verdict().best_score + 1e-9


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"models": "forrest"}, "Did you mean 'forest'"),
        ({"models": []}, "Choose from linear"),
        ({"time_budget": 0}, "positive number"),
        ({"time_budget": 5, "nested": True}, "Choose one"),
        ({"n_jobs": 0}, "number of cores"),
        ({"grid": {"C": [1]}}, "needs its estimator"),
    ],
)
def test_wrong_requests(fresh, arguments, message):
    with pytest.raises(InputError, match=message):
        fresh.search(**arguments)


@pytest.mark.parametrize(
    ("name", "target", "floor"),
    [
        ("Telco-Customer-Churn.csv", "Churn", 0.83),
        ("50_Startups.csv", "Profit", 0.8),
        ("gasoline.csv", "octane", 0.9),
        ("Social_Network_Ads.csv", "Purchased", 0.85),
    ],
)
def test_public_scores(name, target, floor, shared_data, tmp_path):
    study = fw.Study.create(tmp_path, shared_data / name, target).search("linear", n_jobs=1)
    assert min(study.verdict().best_score, study.verdict().estimate, study.test().score) > floor


def test_public_messages(shared_data, tmp_path):
    study = fw.Study.create(tmp_path, shared_data / "SMSSpamCollection", "first", header=False)
    result = study.search("linear", n_jobs=1).test()
    assert (
        study.design.rows == 5574 and np.trace(result.diagnostics.confusion) >= 0.98 * result.rows
    )
