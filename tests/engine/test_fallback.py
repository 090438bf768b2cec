"""A shortcut that breaks is answered with plain fits for users, and surfaces in the tests."""

import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneOut

import foldwise as fw
from foldwise.shortcuts.linear.ridge import RidgeShortcut
from tests.reference import same_search, table

DATA = table("regression", n=20)
WAYS = [("answer", 3), ("leave_one_out", LeaveOneOut())]


def break_shortcut(monkeypatch, method):
    monkeypatch.setattr(RidgeShortcut, method, lambda *_: 1 / 0)


@pytest.mark.parametrize(("method", "cv"), WAYS)
def test_in_tests_a_broken_shortcut_raises(monkeypatch, method, cv):
    break_shortcut(monkeypatch, method)
    search = fw.GridSearchCV(Ridge(), {"alpha": [1, 2]}, cv=cv, scoring="neg_mean_absolute_error")
    with pytest.raises(ZeroDivisionError):
        search.fit(*DATA)


def test_for_users_plain_fits_take_over(monkeypatch):
    monkeypatch.delenv("FOLDWISE_STRICT")
    break_shortcut(monkeypatch, "answer")
    search = same_search(Ridge(), {"alpha": [1, 2]}, *DATA, shares=False)
    assert "raised ZeroDivisionError" in str(search.sharing_)
