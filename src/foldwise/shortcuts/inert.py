"""Parameters that cannot affect a fit, given the others. Candidates that differ only in
these are one candidate."""

from collections.abc import Callable, Collection

from foldwise._typing import Model

_READ_BY_KERNEL = {
    "linear": (),
    "precomputed": (),
    "cosine": (),
    "rbf": ("gamma",),
    "laplacian": ("gamma",),
    "sigmoid": ("gamma", "coef0"),
}
_KERNEL_PARAMS = ("gamma", "degree", "coef0")


def _kernel(model: Model) -> Collection[str]:
    if not isinstance(model.kernel, str):
        return ()
    read = _READ_BY_KERNEL.get(model.kernel, _KERNEL_PARAMS)
    return [name for name in _KERNEL_PARAMS if name not in read]


def _perceptron(model: Model) -> Collection[str]:
    sgd = ["learning_rate", "power_t", "momentum", "nesterovs_momentum"]
    adam = ["beta_1", "beta_2", "epsilon"]
    return {"adam": sgd, "sgd": adam}.get(model.solver, sgd + adam)


def _neighbors(model: Model) -> Collection[str]:
    return ["leaf_size"] if model.algorithm == "brute" else []


_RULES: dict[str, Callable[[Model], Collection[str]]] = {
    **dict.fromkeys(["SVC", "SVR", "NuSVC", "NuSVR", "KernelRidge"], _kernel),
    **dict.fromkeys(["MLPClassifier", "MLPRegressor"], _perceptron),
    **dict.fromkeys(["KNeighborsClassifier", "KNeighborsRegressor"], _neighbors),
}


def inert_params(estimator: Model) -> Collection[str]:
    """Name the parameters that a validly configured estimator will not read."""
    kind = type(estimator)
    rule = _RULES.get(kind.__name__) if kind.__module__.startswith("sklearn.") else None
    return rule(estimator) if rule else ()
