import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from foldwise.errors import InputError
from foldwise.table import Design, Options, prepare


def run(frame, **options):
    return prepare(frame, Options(target="y", **options))


def visits(name="patient", people=40, each=10, effect=2.0, classes=False, spell=int, seed=0):
    """Each person has a recognisable build and, with `effect`, a level of their own."""
    rng = np.random.default_rng(seed)
    who = rng.permutation(np.repeat(np.arange(people), each))
    build = rng.normal(size=(people, 3))[who] + rng.normal(scale=0.1, size=(len(who), 3))
    frame = pd.DataFrame(build, columns=["a", "b", "c"]).assign(dose=rng.normal(size=len(who)))
    y = effect * rng.normal(size=people)[who] + (
        0 if classes and effect else frame["dose"] + rng.normal(size=len(who))
    )
    return frame.assign(**{name: [spell(n) for n in who]}, y=y > 0 if classes else y)


def assert_apart(dataset, keys):
    keys = np.asarray(keys)
    train = keys[dataset.train.rows]
    assert not set(train) & set(keys[dataset.test.rows])
    assert all(not set(train[a]) & set(train[b]) for a, b in dataset.folds)
    assert sorted(np.concatenate([b for _, b in dataset.folds])) == list(range(len(train)))
    assert len(set(dataset.train.units)) == len(set(train))
    assert 0.15 < dataset.design.test_rows / len(keys) < 0.25


@pytest.mark.parametrize(
    "kind",
    [
        {"name": "patient"},
        {"name": "patient", "classes": True},
        {"name": "CustomerID", "people": 200, "each": 3},
        {"name": "site", "people": 10, "each": 40},
        {"name": "x", "spell": "K-{}".format},
        {"name": "x", "spell": "K-{}".format, "classes": True},
    ],
    ids=str,
)
def test_a_repeated_entity_gives_group_folds(kind):
    frame, name = visits(**kind), kind["name"]
    dataset = run(frame.assign(copy=frame["y"]))
    assert dataset.design.excluded == {name: "possible-groups", "copy": "target-leak"}
    assert_apart(dataset, frame[name])
    assert run(frame, group="none").design.split_column is None


def test_an_unnamed_number_is_an_entity_in_runs_or_with_an_attribute():
    frame = visits("x")
    assert run(frame.sort_values("x")).design.scheme == "group"
    assert run(frame.assign(sex=frame["x"] % 2)).design.scheme == "group"


@pytest.mark.parametrize("seed", range(3))
def test_an_entity_without_effect_and_a_plain_category_leave_rows_shuffled(seed, healthy):
    assert run(visits(effect=0, seed=seed)).design.scheme == "shuffled"
    frame, code = healthy(seed=seed), np.random.default_rng(9).integers(25, size=400)
    design = run(frame.assign(region=[f"R{n}" for n in code], y=frame["y"] + code % 5)).design
    assert (design.scheme, design.excluded) == ("shuffled", {})


def test_named_groups_and_copies_across_them():
    frame = visits(effect=0)
    frame = pd.concat(
        [frame, frame[frame["patient"] < 5].assign(patient=lambda f: f["patient"] + 40)]
    )
    assert_apart(run(frame, group="Patient"), frame["patient"] % 40)
    tangled = pd.concat([frame, frame.assign(patient=np.roll(frame["patient"], 1))])
    assert "too many rows" in run(tangled, group="patient").design.findings[-1].message


def test_too_few_groups():
    assert run(visits(people=4), group="patient").design.n_folds == 3
    with pytest.raises(InputError, match="under 3 groups"):
        run(visits(people=2), group="patient")


@pytest.mark.parametrize("order", ["rising", "falling", "named", "gap", "serial", "by city"])
def test_time_folds_walk_forward(order, healthy):
    frame = healthy(classes=2)
    if order != "named":
        frame = frame.sort_values(
            ["city"] * (order == "by city") + ["joined"], ascending=order != "falling"
        )
    when = frame["joined"].to_numpy().copy()
    if order == "gap":
        frame.iloc[5, 4] = pd.NaT
    if order == "serial":
        frame = frame.assign(
            saledt=(frame.pop("joined") - pd.Timestamp("1899-12-30")).dt.days
        ).drop(columns="joined", errors="ignore")
    dataset = run(frame, time="joined" if order == "named" else None)
    train = when[dataset.train.rows]
    assert dataset.design.scheme == "time"
    assert train.max() < when[dataset.test.rows].min()
    assert all(train[a].max() < train[b].min() for a, b in dataset.folds)
    assert run(frame, time="none").design.scheme == "stratified"


def test_time_that_cannot_be_used(healthy):
    frame = healthy(classes=2)
    with pytest.raises(InputError, match="--time none"):
        run(frame.sort_values("joined").assign(y=np.arange(400) > 200))
    with pytest.raises(InputError, match="missing in row 1,"):
        run(frame.assign(joined=frame["joined"].shift()), time="joined")


def test_copies_stay_together_even_under_new_identifiers(healthy):
    frame = healthy(classes=2)
    source = np.r_[0:400, np.tile(np.flatnonzero(frame["y"] == "yes")[:100], 3)]
    dataset = run(frame.iloc[source].assign(id=range(700)))
    assert_apart(dataset, source)
    assert np.mean(dataset.test.y == "yes") == pytest.approx(5 / 7, abs=0.03)


def test_chance_repeats_are_separate_rows():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(4, size=(600, 4)))
    dataset = run(frame.assign(y=frame.sum(axis=1) + rng.normal(size=600) > 6))
    assert len(set(dataset.train.units)) == dataset.design.train_rows
    assert not dataset.design.findings


def test_what_is_odd_in_sealed_cells_waits_for_the_test(healthy):
    frame = healthy()[["length", "y"]]
    dataset = run((frame - frame.mean()) / frame.std())
    assert [finding.code for finding in dataset.test_findings] == ["prescaled"]
    frame.loc[dataset.test.rows[0], "length"] = 1e6
    assert [finding.code for finding in run(frame).test_findings] == ["out-of-range"]
    assert not dataset.design.findings and not run(frame).design.findings


def test_seed_folds_weights_and_json(healthy):
    frame = healthy(classes=3)
    first, again, other = (run(frame, seed=seed, folds=4, weight="age") for seed in (1, 1, 2))
    assert list(first.test.rows) == list(again.test.rows) != list(other.test.rows)
    assert list(first.train.weights) == list(frame["age"][first.train.rows])
    assert first.design.summary()["data"]["excluded"] == {"age": "weight"}
    counts = [np.unique(first.train.y[test], return_counts=True)[1] for _, test in first.folds]
    assert len(counts) == 4 and np.ptp(counts, axis=0).max() <= 1
    assert Design.from_dict(json.loads(json.dumps(first.design.to_dict()))) == first.design


@pytest.mark.parametrize("scheme", ["stratified", "copies", "group", "time"])
@pytest.mark.parametrize("change", ["scaled", "words", "emptied", "leak"])
def test_sealed_features_change_nothing_else(scheme, change, healthy, save):
    frame = visits() if scheme == "group" else healthy(classes=2)
    if scheme == "time":
        frame = frame.sort_values("joined")
    if scheme == "copies":
        frame = frame.iloc[np.r_[0:400, 0:200]]
    frame = frame.reset_index(drop=True).assign(id=range(len(frame)), copy=lambda f: f["y"])
    before = run(save(frame.to_csv(index=False)))
    assert before.design.scheme == scheme.replace("copies", "stratified")
    altered, sealed = frame.astype(object), before.test.rows
    for name in frame.columns.drop(["y", before.design.split_column], errors="ignore"):
        altered.loc[sealed, name] = {
            "scaled": np.random.default_rng(0).normal(size=len(sealed)) * 1e6,
            "words": "something else",
            "emptied": None,
            "leak": frame["y"][sealed],
        }[change]
    after = run(save(altered.to_csv(index=False)))
    assert after.design == before.design
    assert list(after.test.rows) == list(sealed)
    pd.testing.assert_frame_equal(after.train.X, before.train.X)
    assert [list(test) for _, test in after.folds] == [list(test) for _, test in before.folds]
    assert not after.test.X.equals(before.test.X)


def test_a_dropped_date_or_entity_still_splits_the_rows(healthy):
    by_date = run(healthy().sort_values("joined"), drop="joined")
    assert (by_date.design.scheme, by_date.design.excluded) == ("time", {"joined": "dropped"})
    assert "joined" not in by_date.train.X
    assert_apart(run(visits(), drop="patient"), visits()["patient"])
    assert run(visits(), drop="patient", group="none").design.scheme == "shuffled"
    assert run(healthy().assign(joined="01/02/2024"), drop="joined").design.scheme == "shuffled"


@pytest.mark.parametrize("scheme", ["shuffled", "group", "time"])
def test_sealed_targets_change_nothing_else(scheme, healthy):
    frame = (
        healthy().sort_values("joined")
        if scheme == "time"
        else visits(effect=2 * (scheme == "group"))
    )
    before = run(frame)
    frame.iloc[before.test.rows, -1] = np.random.default_rng(1).normal(size=len(before.test.y)) * 99
    after = run(frame)
    assert (after.design, list(after.test.rows)) == (before.design, list(before.test.rows))
    assert after.design.scheme == scheme


def test_sealed_classes_do_not_choose_the_metric(healthy):
    frame = healthy().sort_values("joined")
    rare = np.arange(400) % 15 == 0
    for late in (rare, np.arange(400) % 2 == 0):
        labels = np.where(np.arange(400) < 330, rare, late)
        assert run(frame.assign(y=labels)).design.metric == "average_precision"


def test_an_outvoted_check_leaves_no_trace():
    frame = visits().assign(site=np.random.default_rng(0).integers(12, size=400))
    found, named = run(frame), run(frame, group="patient")
    assert replace(found.design, findings=[]) == replace(named.design, findings=[])
    assert [list(found.train.rows[b]) for _, b in found.folds] == [
        list(named.train.rows[b]) for _, b in named.folds
    ]
