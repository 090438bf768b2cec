import shutil

import pytest

import foldwise as fw
from tests.study.tables import numbers


@pytest.fixture(scope="session")
def searched_once(tmp_path_factory):
    path = tmp_path_factory.mktemp("searched") / "study"
    return fw.Study.create(path, numbers(), target="y", folds=3).search("linear")


@pytest.fixture
def searched(searched_once, tmp_path):
    """A copy of a study of `numbers`, after a search of the linear family."""
    return fw.Study.open(shutil.copytree(searched_once.path, tmp_path / "copy"))


@pytest.fixture
def fresh(tmp_path):
    """The same study before any search."""
    return fw.Study.create(tmp_path / "fresh", numbers(), target="y", folds=3)
