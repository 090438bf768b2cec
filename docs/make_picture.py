"""Draw the README's picture: python docs/make_picture.py"""

from pathlib import Path

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import foldwise as fw

X, y = load_breast_cancer(return_X_y=True)
grid = {"svc__C": np.logspace(-2, 3, 6), "svc__gamma": np.logspace(-4, 1, 6)}
search = fw.GridSearchCV(make_pipeline(StandardScaler(), SVC()), grid, cv=10).fit(X, y)
fw.plot.heatmap(search).savefig(Path(__file__).with_name("heatmap.png"), dpi=130)
