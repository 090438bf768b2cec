"""Write the studies of format 1 that tests open. Run it with foldwise 0.2.0."""

from pathlib import Path
from shutil import rmtree

from sklearn.naive_bayes import GaussianNB
from tables import numbers

from foldwise import Study

SEARCHES = {
    "version_1": ["linear"],
    "version_1_own_search": [GaussianNB(), {"var_smoothing": [1e-9, 0.1]}],
}
for name, search in SEARCHES.items():
    study = Study.create(Path(__file__).with_name(name), numbers(), "y", folds=3)
    study.search(*search).test()
    rmtree(study.path / "store", ignore_errors=True)
    (study.path / "model.pkl").unlink()
    print(study.verdict().best_score, study.test().score)
