"""ColumnTransformer and FeatureUnion: refit only the branches whose parameters vary.

The composite itself still selects the columns and joins the results; each branch is
replaced by a stand-in that remembers what an equal branch gave.
"""

from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Sequence
from copy import deepcopy

from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import FeatureUnion

from foldwise._identity import identity, is_estimator
from foldwise._typing import Model, Samples
from foldwise.shortcuts._base import Data, Shortcut, Transformed
from foldwise.shortcuts._inputs import require, require_memory
from foldwise.shortcuts._registry import register


@register
class BranchesShortcut(Shortcut):
    """Each distinct branch once."""

    estimators = (ColumnTransformer, FeatureUnion)
    shares = "the branches that agree"
    transforms = fits_each = True

    def varies(self, estimator: Model) -> Collection[str]:
        require(estimator.n_jobs in (None, 1), "its branches run in parallel")
        settings = estimator.get_params()
        copies = (value for name, value in settings.items() if name.rpartition("__")[2] == "copy")
        require(all(copies), "a branch writes into its input")
        return (_attribute(estimator), "transformer_weights", "sparse_threshold")

    def answer(self, estimators: Sequence[Model], data: Data) -> Iterator[Transformed]:
        require(not data.fit_params, "it was given fit parameters")
        keys = [list(map(identity, getattr(each, _attribute(each)))) for each in estimators]
        uses = Counter(key for own in keys for key in own)
        remembered: dict[Hashable, _Remembered] = {}
        for member, estimator in enumerate(estimators):
            model, branches = deepcopy(estimator), []
            for key, (name, branch, *columns) in zip(
                keys[member], getattr(model, _attribute(model)), strict=True
            ):
                if is_estimator(branch):
                    branch = remembered.setdefault(key, _Remembered(branch))
                    branch.calls = 0
                branches.append((name, branch, *columns))
            setattr(model, _attribute(model), branches)
            X = model.fit_transform(data.X, data.y)
            yield Transformed(member, X, [model.transform(rows) for rows in data.queries])
            uses.subtract(keys[member])
            remembered = {key: branch for key, branch in remembered.items() if uses[key]}
            require_memory(
                sum(
                    rows.size
                    for each in remembered.values()
                    for rows in each.outputs
                    if hasattr(rows, "size")
                )
            )


def _attribute(composite: Model) -> str:
    return "transformers" if isinstance(composite, ColumnTransformer) else "transformer_list"


class _Remembered(BaseEstimator):  # type: ignore[misc]
    """A branch that is asked the same things in the same order by each candidate."""

    def __init__(self, branch: Model) -> None:
        self.branch = branch
        self.outputs: list[Samples] = []
        self.calls = 0

    def __sklearn_clone__(self) -> "_Remembered":
        return self

    def fit_transform(self, X: Samples, y: Samples | None = None) -> Samples:
        if not self.outputs:
            direct = hasattr(self.branch, "fit_transform")
            output = (
                self.branch.fit_transform(X, y) if direct else self.branch.fit(X, y).transform(X)
            )
            self.outputs.append(output)
        return self.outputs[0]

    def transform(self, X: Samples) -> Samples:
        self.calls += 1
        if self.calls == len(self.outputs):
            self.outputs.append(self.branch.transform(X))
        return self.outputs[self.calls]
