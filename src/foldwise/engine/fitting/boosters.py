"""How each boosting library is told to stop early, and how it takes its stopping rows."""

from numbers import Integral

from foldwise._typing import Model, Params, Samples

# For each library: the keywords that bring stopping rows.
ROWS = {
    "catboost": ("eval_set",),
    "lightgbm": ("eval_set", "eval_X"),
    "xgboost": ("eval_set",),
    "sklearn": ("X_val",),
}
# Its keywords for one value per training row, and their twins for the stopping rows.
TWINS = {
    "catboost": {"sample_weight": "weight", "baseline": "baseline"},  # those of a Pool
    "lightgbm": {"sample_weight": "eval_sample_weight", "init_score": "eval_init_score"},
    "xgboost": {"sample_weight": "sample_weight_eval_set", "base_margin": "base_margin_eval_set"},
    "sklearn": {"sample_weight": "sample_weight_val"},
}
# Its names for the rounds to wait for a gain. The first one that is set counts.
_PATIENCE = {
    "catboost": ("early_stopping_rounds", "od_wait"),
    "lightgbm": (
        "early_stopping_round",
        "early_stopping",
        "n_iter_no_change",
        "early_stopping_rounds",
    ),
    "xgboost": ("early_stopping_rounds",),
}
_COLUMN_KINDS = ("cat_features", "text_features", "embedding_features")


def library_of(model: object) -> str | None:
    """Name the library of a boosted model that can stop early, unless it has a fit of its own."""
    for kind in type(model).__mro__:
        library = kind.__module__.partition(".")[0]
        if library in ROWS:
            boosts = library != "sklearn" or kind.__name__.startswith("HistGradientBoosting")
            ranks = kind.__name__.endswith("Ranker")  # its stopping rows must be whole queries
            return library if boosts and not ranks else None
        if "fit" in vars(kind):
            break
    return None


def is_told_to_stop(model: Model, library: str, fit_params: Params) -> bool:
    """Tell whether a model's settings or its fit parameters turn early stopping on."""
    if library == "sklearn":
        return model.early_stopping is True and model.validation_fraction is not None
    settings = vars(model)  # a hundredth of the cost of get_params
    if library == "catboost":
        settings = model.get_params() | fit_params
        if settings.get("od_type") or settings.get("od_pval"):
            return True
    patience = next((settings[name] for name in _PATIENCE[library] if name in settings), None)
    callbacks = [*(fit_params.get("callbacks") or ()), *(settings.get("callbacks") or ())]
    return (isinstance(patience, Integral) and int(patience) > 0) or any(
        "EarlyStopping" in type(callback).__name__ for callback in callbacks
    )


def stopping_arguments(
    model: Model, library: str, X: Samples, y: Samples, per_row: Params, fit_params: Params
) -> Params:
    """Return the fit parameters that make a model stop on some rows."""
    twins = {TWINS[library][name]: value for name, value in per_row.items()}
    if library == "sklearn":
        return {"X_val": X, "y_val": y} | twins
    if library == "catboost":
        from catboost import Pool

        settings = model.get_params() | fit_params
        return {"eval_set": Pool(X, y, **twins, **{k: settings.get(k) for k in _COLUMN_KINDS})}
    quiet: Params = {"verbose": False} if library == "xgboost" else {}
    return {"eval_set": [(X, y)]} | {name: [value] for name, value in twins.items()} | quiet
