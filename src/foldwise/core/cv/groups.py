"""Number groups, and assign them to folds."""

import numpy as np

from foldwise._typing import Indices, Samples

_PLACED_ONE_BY_ONE = 2000


def number_groups(groups: Samples) -> Indices:
    """Give each row its group's position among the sorted groups."""
    labels = np.asarray(groups)
    return np.unique(labels, return_inverse=True, axis=0 if labels.ndim > 1 else None)[1].ravel()


def assign_folds(
    strata: Indices, groups: Indices, n_folds: int, seed: int, repeat: int = 0
) -> Indices:
    """Give each row a fold, so that folds are alike in size and classes and groups stay whole."""
    _, first, groups, sizes = np.unique(
        groups, return_index=True, return_inverse=True, return_counts=True
    )
    rng = np.random.default_rng([seed, 1 + repeat])
    order = rng.permutation(len(sizes))
    # Large groups go first, so that small ones can even the folds out. Strictly by size, groups
    # of different sizes would make every repeat the same.
    priority = sizes * rng.random(len(sizes)) if repeat else sizes
    order = order[np.argsort(-priority[order], kind="stable")]
    large, small = order[:_PLACED_ONE_BY_ONE], order[_PLACED_ONE_BY_ONE:]
    fold_of = np.empty(len(sizes), np.intp)
    totals = np.maximum(np.bincount(strata), 1)
    held = np.zeros((n_folds, len(totals)))
    by_group, ends = strata[np.argsort(groups, kind="stable")], np.cumsum(sizes)
    for group in large:
        own = by_group[ends[group] - sizes[group] : ends[group]]
        content = np.bincount(own, minlength=len(totals))
        fold_of[group] = np.lexsort((held.sum(axis=1), held @ (content / totals**2)))[0]
        held[fold_of[group]] += content
    small = small[np.argsort(strata[first[small]], kind="stable")]
    fold_of[small] = np.arange(len(small)) % n_folds
    return fold_of[groups]
