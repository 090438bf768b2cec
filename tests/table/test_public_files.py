import numpy as np
import pytest

from foldwise.table import Options, prepare

LEAK, KEY = "target-leak", "identifier"
# file: target, rows, scheme, metric, excluded
FILES = {
    "titanic.csv": ("survived", 891, "stratified", "roc_auc", {"alive": LEAK}),
    "Telco-Customer-Churn.csv": ("Churn", 7043, "stratified", "roc_auc", {"customerID": KEY}),
    "bike_hour.csv": (
        "cnt",
        17379,
        "time",
        "r2",
        {"instant": KEY, "casual": LEAK, "registered": LEAK},
    ),
    "parkinsons_updrs.data": ("total_UPDRS", 5875, "group", "r2", {"subject#": "possible-groups"}),
    "50_Startups.csv": ("Profit", 50, "shuffled", "r2", {}),
    "SMSSpamCollection": ("first", 5574, "stratified", "roc_auc", {}),
    "mammography.csv": ("last", 11183, "stratified", "average_precision", {}),
    "gasoline.csv": ("octane", 60, "shuffled", "r2", {}),
    "penguins_raw.csv": (
        "Species",
        344,
        "stratified",
        "accuracy",
        {"Region": "constant", "Stage": "constant", "Individual ID": KEY},
    ),
    "bank-additional.csv": ("y", 4119, "stratified", "roc_auc", {}),
    "ENB2012_data.xlsx": ("Y1", 768, "shuffled", "r2", {}),
    "Social_Network_Ads_5col.csv": ("Purchased", 400, "stratified", "roc_auc", {"User ID": KEY}),
}


@pytest.fixture(scope="module")
def datasets(shared_data):
    return {name: prepare(shared_data / name, Options(target=FILES[name][0])) for name in FILES}


@pytest.mark.parametrize("name", FILES)
def test_decisions(name, datasets):
    design = datasets[name].design
    assert (design.rows, design.scheme, design.metric, design.excluded) == FILES[name][1:]
    assert design.train_rows + design.test_rows == design.rows
    assert design.task == ("regression" if design.metric == "r2" else "classification")


def test_details(datasets):
    assert datasets["Telco-Customer-Churn.csv"].design.kinds["TotalCharges"] == "number"
    for name, column in (("parkinsons_updrs.data", "motor_UPDRS"), ("ENB2012_data.xlsx", "Y2")):
        notes = [f for f in datasets[name].design.findings if f.severity == "note"]
        assert any(column in note.columns for note in notes)
    mammography = datasets["mammography.csv"]
    assert not mammography.design.schema.layout.header
    assert np.ptp([len(test) for _, test in mammography.folds]) <= 5
    gasoline = datasets["gasoline.csv"].train
    assert gasoline.y.min() > 80 and gasoline.X.abs().max().max() < 2
    messages = datasets["SMSSpamCollection"]
    assert messages.design.positive == "spam"
    assert not set(messages.train.X["column_2"]) & set(messages.test.X["column_2"])
