"""Ten more searches, on other data and parameters. Their only floor is to be no slower."""

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn import datasets
from sklearn.compose import make_column_transformer
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingClassifier
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import ElasticNet, LogisticRegression
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from benchmarks.workloads import DATA, Workload, scaled

SHUFFLED = KFold(5, shuffle=True, random_state=0)


def bank() -> tuple[pd.DataFrame, pd.Series]:
    table = pd.read_csv(DATA / "bank-additional.csv", sep=";")
    return pd.get_dummies(table.drop(columns="y"), dtype=float), table["y"]


def parkinsons() -> tuple[pd.DataFrame, pd.Series]:
    table = pd.read_csv(DATA / "parkinsons_updrs.data", sep="\t")
    return table.iloc[:, 6:], table["total_UPDRS"]


def svr_voice() -> Workload:
    X, y = parkinsons()
    grid = {"model__C": [1, 10, 30], "model__epsilon": [0.1, 1], "model__gamma": ["scale", 0.3]}
    return Workload(scaled(SVR()), grid, X[::3], y[::3], 1, SHUFFLED, "neg_mean_absolute_error")


def pca_svm_digits() -> Workload:
    grid = {
        "pca__n_components": [10, 20, 40],
        "svc__C": [0.3, 3, 30],
        "svc__kernel": ["rbf", "poly"],
    }
    return Workload(make_pipeline(PCA(), SVC()), grid, *datasets.load_digits(return_X_y=True), 1)


def extra_trees_voice() -> Workload:
    grid = {"n_estimators": [20, 60], "min_samples_leaf": [3, 10], "max_features": [0.3, 1.0]}
    return Workload(ExtraTreesRegressor(random_state=0), grid, *parkinsons(), 1, SHUFFLED)


def tree_bank() -> Workload:
    grid = {
        "max_depth": [3, 5, 8, 12, None],
        "min_samples_split": [2, 20],
        "criterion": ["gini", "entropy"],
    }
    return Workload(DecisionTreeClassifier(random_state=0), grid, *bank(), 1, SHUFFLED, "roc_auc")


def neighbors_bank() -> Workload:
    grid = {"model__n_neighbors": range(3, 40, 4), "model__weights": ["uniform", "distance"]}
    return Workload(scaled(KNeighborsClassifier()), grid, *bank(), 1, SHUFFLED, "f1_macro")


def lightgbm_bank() -> Workload:
    grid = {"n_estimators": [25, 50, 100, 200], "num_leaves": [7, 31]}
    return Workload(LGBMClassifier(verbose=-1), grid, *bank(), 1, SHUFFLED, "neg_log_loss")


def gradient_boosting_wine() -> Workload:
    grid = {"n_estimators": [20, 50, 100], "max_depth": [1, 3]}
    model = GradientBoostingClassifier(subsample=0.8, random_state=0)
    return Workload(model, grid, *datasets.load_wine(return_X_y=True), 1, scoring="roc_auc_ovr")


def spectra() -> Workload:
    table = pd.read_csv(DATA / "gasoline.csv")
    grid = [
        {"model": [PLSRegression()], "model__n_components": range(1, 16)},
        {
            "model": [ElasticNet(max_iter=300)],
            "model__alpha": [0.03, 0.1, 0.3],
            "model__l1_ratio": [0.5, 1],
        },
    ]
    return Workload(scaled(PLSRegression()), grid, table.iloc[:, 1:], table["octane"], 1, SHUFFLED)


def titanic_columns() -> Workload:
    table = pd.read_csv(DATA / "titanic.csv")
    numbers = make_pipeline(SimpleImputer(), PolynomialFeatures(), StandardScaler())
    columns = make_column_transformer(
        (numbers, ["age", "fare", "sibsp", "parch"]),
        (OneHotEncoder(handle_unknown="ignore"), ["sex", "class", "embarked", "deck"]),
    )
    grid = {
        "columntransformer__pipeline__simpleimputer__strategy": ["mean", "median"],
        "columntransformer__pipeline__polynomialfeatures__degree": [1, 2],
        "logisticregression__C": [0.01, 0.1, 1, 10],
    }
    return Workload(make_pipeline(columns, LogisticRegression()), grid, table, table["survived"], 1)


def counts_linear_svm() -> Workload:
    lines = (DATA / "SMSSpamCollection").read_text(encoding="utf-8").splitlines()
    y, X = zip(*(line.split("\t", 1) for line in lines), strict=True)
    pipe = make_pipeline(CountVectorizer(), TfidfTransformer(), LinearSVC(random_state=0))
    grid = {
        "countvectorizer__max_features": [1000, None],
        "tfidftransformer__use_idf": [True, False],
        "linearsvc__C": [0.1, 1, 3],
    }
    return Workload(pipe, grid, pd.Series(X), np.array(y), 1)


WORKLOADS = [
    svr_voice,
    pca_svm_digits,
    extra_trees_voice,
    tree_bank,
    neighbors_bank,
    lightgbm_bank,
    gradient_boosting_wine,
    spectra,
    titanic_columns,
    counts_linear_svm,
]
