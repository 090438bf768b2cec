"""Run one setting's searches, and score each winner on fresh rows."""

import warnings

import numpy as np

import foldwise as fw
from benchmarks.calibration.worlds import draw
from foldwise.search.fitted import results_of


def sample(setting, seed):
    """Return a data set, and the generator that draws its fresh rows."""
    rng = np.random.default_rng([seed, *repr(tuple(setting)).encode()])
    return draw(setting.task, setting.signal, setting.rows, rng, setting.regression), rng


def run(setting, seed):
    """Return a search's results and its refitted winner's true score."""
    (X, y, groups), rng = sample(setting, seed)
    n_fresh = max(4000, 20 * setting.rows)
    fresh_X, fresh_y, _ = draw(setting.task, setting.signal, n_fresh, rng, setting.regression)
    with warnings.catch_warnings(action="ignore"):
        search = setting.search(seed).fit(X, y, groups=groups)
        return results_of(search), search.score(fresh_X, fresh_y)


def nested(setting, seed):
    """Return nested cross-validation's estimate on the same data."""
    (X, y, groups), _ = sample(setting, seed)
    with warnings.catch_warnings(action="ignore"):
        return fw.nested_cv(setting.search(seed), X, y, groups=groups, progress=False).estimate
