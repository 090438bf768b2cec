"""Turn numbers, categories, dates and text into a matrix. Each fold fits these steps afresh.

Only scikit-learn, NumPy and skrub appear in them, so a saved model loads without foldwise.
"""

from typing import Literal

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    SplineTransformer,
    StandardScaler,
    TargetEncoder,
)

from foldwise._typing import Estimator
from foldwise.study.storage.rows import StudyRows, takes_arrays

Style = Literal["dense", "terms", "splines"]

_BOOLEANS = {"false", "true"}
_LEVELS = 30
_TOPICS = 50
# Splitting words into letter groups takes about a second for each million characters.
_CHARACTERS_TO_SPELL = 1_500_000
_LINES = {
    "numbers": "gaps filled with the median and flagged, then standardised",
    "splines": "also expanded into cubic splines",
    "categories": f"one-hot encoded, up to {_LEVELS} values each",
    "flags": "one-hot encoded",
    "many": "also replaced by their cross-fitted mean target",
    "date": "split into calendar parts and elapsed time, then standardised",
    "terms": "TF-IDF of words, word pairs and, in short texts, letter groups",
    "topics": f"TF-IDF of words, reduced to at most {_TOPICS} components",
}


def preparation(rows: StudyRows, style: Style = "dense") -> ColumnTransformer:
    """Return the transformer for a study's columns.

    ``"terms"`` keeps text as a sparse matrix, and ``"splines"`` also lets numbers act on curves.
    """
    design = rows.design
    categories = {c.name: c.levels for c in design.schema.columns if c.kind == "category"}
    flags = [
        name for name, levels in categories.items() if set(map(str.lower, levels)) <= _BOOLEANS
    ]
    many = [name for name, levels in categories.items() if len(levels) > _LEVELS]
    # pandas reads such a column as Booleans, and the saved model should take that too.
    spelt = FunctionTransformer(np.asarray, kw_args={"dtype": "str"})
    branches: list[tuple[str, Estimator | str, list[str] | list[int]]] = [
        ("numbers", _numbers(), names_of(rows, "number")),
        ("splines", _splines(), curved(rows) if style == "splines" else []),
        ("categories", _one_hot(), [name for name in categories if name not in flags]),
        ("flags", make_pipeline(spelt, FunctionTransformer(np.strings.lower), _one_hot()), flags),
        ("many", _mean_target(rows), many),
    ]
    branches += [(f"date_{i}", _dates(), [name]) for i, name in enumerate(names_of(rows, "date"))]
    kind, encoder = ("topics", _topics) if style == "dense" else ("terms", _terms)
    for i, name in enumerate(names_of(rows, "text")):
        branches.append((f"{kind}_{i}", encoder(rows, name), [name]))
    branches = [branch for branch in branches if branch[2]]
    if takes_arrays(design):
        place = {name: i for i, name in enumerate(rows.features)}
        branches = [(key, step, [place[n] for n in names]) for key, step, names in branches]
    return ColumnTransformer(branches, sparse_threshold=float(style != "dense"))


def explain(transformer: ColumnTransformer) -> list[str]:
    """Say what a transformer from `preparation` does, a line for each branch."""
    lines = []
    for key, _, names in transformer.transformers:
        shown = ", ".join(map(str, names[:6])) + f" and {len(names) - 6:,} more" * (len(names) > 6)
        lines.append(f"{shown}: {_LINES[key.partition('_')[0]]}")
    return lines


def names_of(rows: StudyRows, kind: str) -> list[str]:
    """List the features of one kind."""
    return [column.name for column in rows.design.schema.columns if column.kind == kind]


def curved(rows: StudyRows) -> list[str]:
    """List the numbers with enough values to act on a curve."""
    sample = rows.features.iloc[:: 1 + len(rows.features) // 5000]
    return [name for name in names_of(rows, "number") if sample[name].nunique() > 4]


def dense_width(rows: StudyRows) -> int:
    """Estimate the number of columns after the dense preparation."""
    widths = {"number": 1, "date": 6, "text": _TOPICS}
    return sum(widths.get(c.kind, min(len(c.levels), _LEVELS)) for c in rows.design.schema.columns)


def documents() -> Pipeline:
    """Return the steps that turn a table of one text column into what a vectoriser takes."""
    filled = SimpleImputer(strategy="constant", fill_value="", keep_empty_features=True)
    return make_pipeline(filled, FunctionTransformer(np.ravel))


def _filled(flagged: bool) -> SimpleImputer:
    return SimpleImputer(strategy="median", add_indicator=flagged, keep_empty_features=True)


def _numbers() -> Pipeline:
    return make_pipeline(_filled(flagged=True), StandardScaler())


def _splines() -> Pipeline:
    return make_pipeline(_filled(flagged=False), SplineTransformer(n_knots=6))


def _one_hot() -> OneHotEncoder:
    return OneHotEncoder(handle_unknown="ignore", max_categories=_LEVELS, sparse_output=False)


def _mean_target(rows: StudyRows) -> Pipeline:
    design = rows.design
    folds = KFold(min(5, len(rows.folds[0][0])), shuffle=True, random_state=design.seed)
    encoder = TargetEncoder(target_type="auto" if design.classes else "continuous", cv=folds)
    return make_pipeline(encoder, StandardScaler())


def _dates() -> Pipeline:
    from skrub import ApplyToCols, DatetimeEncoder, ToDatetime  # a second to import

    steps = ToDatetime(), DatetimeEncoder(add_weekday=True)
    return make_pipeline(*map(ApplyToCols, steps), _numbers())


def _words(**settings: object) -> TfidfVectorizer:
    # The start of the text counts as a term too, so that no fold has an empty vocabulary.
    return TfidfVectorizer(token_pattern=r"\w+|[^\w\s]|^|$", sublinear_tf=True, **settings)


def _terms(rows: StudyRows, name: str) -> Pipeline:
    words = _words(ngram_range=(1, 2), max_features=100_000)
    lengths = rows.features[name].str.len()
    if lengths.sum() > _CHARACTERS_TO_SPELL or lengths.isna().mean() > 0.5:
        return make_pipeline(documents(), words)
    letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), sublinear_tf=True)
    return make_pipeline(documents(), make_union(words, letters))


def _topics(rows: StudyRows, name: str) -> Pipeline | str:
    # There cannot be more components than any fold has terms.
    first = (rows.features[name].iloc[train[:2000]].dropna() for train, _ in rows.folds)
    terms = min(len(set(texts.str.lower().str.findall(r"\w+").explode())) for texts in first)
    if terms < 2:
        return "drop"
    topics = TruncatedSVD(min(_TOPICS, terms), random_state=rows.design.seed)
    return make_pipeline(documents(), _words(max_features=50_000), topics)
