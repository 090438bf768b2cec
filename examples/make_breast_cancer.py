"""Write breast_cancer.csv beside this script.

The data is the Breast Cancer Wisconsin (Diagnostic) set by William Wolberg, Olvi Mangasarian
and Nick Street, from the UCI Machine Learning Repository (CC BY 4.0), as scikit-learn ships it.
"""

from pathlib import Path

from sklearn.datasets import load_breast_cancer

if __name__ == "__main__":
    cancer = load_breast_cancer(as_frame=True)
    table = cancer.data.assign(diagnosis=cancer.target_names[cancer.target])
    table.to_csv(Path(__file__).with_name("breast_cancer.csv"), index=False, lineterminator="\n")
