"""Simulated populations, from which a study can draw as many fresh rows as it likes."""

import numpy as np
from scipy.signal import lfilter

# How far apart the classes lie, and a regression's signal over its noise, in deviations.
SIGNALS = {"noise": 0.0, "weak": 0.8, "strong": 2.2, "near-perfect": 4.4}
SHARES = {"imbalanced": [0.85, 0.15], "multiclass": [0.25] * 4}
N_FEATURES, GROUP_SIZE, MEMORY, MISLABELLED = 10, 8, 0.6, 0.03


def draw(task, signal, n_rows, rng, regression):
    """Return X, y and groups. Four of the ten features carry the signal."""
    groups = np.arange(n_rows) // GROUP_SIZE if task == "grouped" else None

    def normal(*shape):
        values = rng.normal(size=(n_rows, *shape))
        if task == "grouped":  # half of the variance belongs to the group
            return (values + rng.normal(size=(groups[-1] + 1, *shape))[groups]) / np.sqrt(2)
        if task == "time":
            values[0] /= np.sqrt(1 - MEMORY**2)
            return lfilter([np.sqrt(1 - MEMORY**2)], [1, -MEMORY], values, axis=0)
        return values

    X, distance = normal(N_FEATURES), SIGNALS[signal]
    if regression:
        return X, distance * X[:, :4].sum(axis=1) / 2 + normal(), groups
    if task in SHARES:
        y = rng.choice(len(SHARES[task]), n_rows, p=SHARES[task])
    else:
        y = (normal() > 0).astype(int)
    if task == "multiclass":
        X[np.arange(n_rows), y] += distance / np.sqrt(2) * 1.15
    else:
        X[:, :4] += distance / 2 * y[:, None]
    if task == "mislabelled":
        y = y ^ (rng.random(n_rows) < MISLABELLED)
    return X, y, groups
