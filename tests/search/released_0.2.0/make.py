"""Write the pickle beside this file. Run it with foldwise 0.2.0, from the project's folder."""

import pickle
from pathlib import Path

from sklearn.linear_model import Ridge

import foldwise as fw
from tests.reference import table

X, y = table("regression")
grid = {"alpha": [0.1, 10, 1000]}
searches = [
    fw.GridSearchCV(Ridge(), grid, refit=fw.simplest),
    fw.RandomizedSearchCV(Ridge(), grid, n_iter=2, random_state=0),
    fw.HalvingGridSearchCV(Ridge(), grid, random_state=0),
    fw.HalvingRandomSearchCV(Ridge(), grid, n_candidates=3, min_resources=30, random_state=0),
    fw.BayesSearchCV(Ridge(), grid, n_iter=2, random_state=0),
]
predictions = [search.fit(X, y).predict(X).tolist() for search in searches]
del searches[-1].study_  # Optuna's own pickles are not for foldwise to keep readable
Path(__file__).with_name("searches.pickle").write_bytes(pickle.dumps((searches, predictions)))
