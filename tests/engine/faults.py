"""An estimator that misbehaves on request, for tests with real processes."""

import ctypes
import os
import time
import warnings

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin
from threadpoolctl import threadpool_info


def misbehave(fault):
    if fault == "hang":
        ctypes.PyDLL(None).sleep(600)  # in native code, holding the interpreter's lock
    elif fault == "exit":
        os._exit(7)
    elif fault == "segfault":
        ctypes.string_at(0)
    elif fault == "raise":
        raise ZeroDivisionError("as asked")
    elif fault == "warn":
        warnings.warn("as asked", RuntimeWarning, stacklevel=1)
    elif isinstance(fault, float):
        time.sleep(fault)


class Faulty(RegressorMixin, TransformerMixin, BaseEstimator):
    def __init__(self, fault=None, shift=0):
        self.fault, self.shift = fault, shift

    def fit(self, X, y):
        misbehave(self.fault)
        self.mean_ = np.mean(y) + self.shift
        self.pid_, self.config_ = os.getpid(), get_config()
        self.threads_ = max(pool["num_threads"] for pool in threadpool_info())
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)

    def transform(self, X):
        return X
