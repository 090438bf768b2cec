"""Count and TF-IDF vectorisers: tokenise each document once, in whichever fold it comes.

Only a document's own terms are remembered between folds. The vocabulary, the document
frequencies and the limits come from the training rows alone.
"""

import copy
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from numbers import Integral

import numpy as np
import scipy.sparse
from numpy.typing import DTypeLike
from sklearn import get_config
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer

from foldwise._identity import identity
from foldwise._typing import Array, Model
from foldwise.shortcuts._base import Data, Shortcut, Transformed
from foldwise.shortcuts._inputs import require, require_memory
from foldwise.shortcuts._registry import register

_WEIGHTING = ("norm", "use_idf", "smooth_idf", "sublinear_tf")
_AFTER_COUNTING = ("min_df", "max_df", "max_features", "binary", *_WEIGHTING)
# What Python spends on remembering one term or one document, in floats.
_OVERHEAD = 25


@register
class VectorizerShortcut(Shortcut):
    """Each document's terms once, and each fold's counts once."""

    estimators = (CountVectorizer, TfidfVectorizer)
    shares = "the tokens"
    transforms = pays_alone = True
    reads_target = False

    def varies(self, estimator: Model) -> Collection[str]:
        require(estimator.input == "content", "it reads files")
        require(estimator.vocabulary is None, "its vocabulary is fixed")
        require(estimator.ngram_range[0] <= estimator.ngram_range[1], "its ngram_range is empty")
        return _AFTER_COUNTING

    def answer(self, estimators: Sequence[Model], data: Data) -> Iterator[Transformed]:
        model = estimators[0]
        require(not data.fit_params, "it was given fit parameters")
        require(type(model) is CountVectorizer or np.dtype(model.dtype).kind == "f", "of its dtype")
        settings = {
            name: value for name, value in vars(model).items() if name not in _AFTER_COUNTING
        }
        lexicons = data.cache.setdefault("lexicons", {})
        if (key := identity(settings)) not in lexicons:
            require_memory(2 * sum(lexicon.size for lexicon in lexicons.values()))
            lexicons[key] = _Vocabulary(copy.copy(model).build_analyzer())
        counts = lexicons[key].count([data.X, *data.queries], model.dtype)
        for member, estimator in enumerate(estimators):
            if (kept := _kept_terms(estimator, counts[0])) is None:
                continue
            matrices = [matrix[:, kept] for matrix in counts]
            for matrix in matrices if estimator.binary else ():
                matrix.data.fill(1)
            if isinstance(estimator, TfidfVectorizer):
                weighting = TfidfTransformer(
                    **{name: getattr(estimator, name) for name in _WEIGHTING}
                )
                weighting.fit(matrices[0])
                matrices = [weighting.transform(matrix, copy=False) for matrix in matrices]
            yield Transformed(member, matrices[0], matrices[1:])


class _Vocabulary:
    """Numbers the terms, and remembers each document's terms with their counts."""

    def __init__(self, analyze: Callable[[str], list[str]]) -> None:
        self.analyze = analyze
        self.terms: dict[str, int] = {}
        self.documents: dict[str, Array] = {}
        self.size = 0
        self._alphabetical = np.empty(0, dtype=np.intp)

    def _read(self, document: str) -> Array:
        require(isinstance(document, str), "a document is not a string")
        if document not in self.documents:
            terms, known, counts = self.terms, len(self.terms), Counter(self.analyze(document))
            numbers = [terms.setdefault(term, len(terms)) for term in counts]
            self.documents[document] = np.array([numbers, list(counts.values())], dtype=np.int32)
            self.size += len(counts) + _OVERHEAD * (1 + len(terms) - known)
            require_memory(2 * self.size)
        return self.documents[document]

    def count(
        self, corpora: list[Iterable[str]], dtype: DTypeLike
    ) -> list[scipy.sparse.csr_matrix]:
        """Return a count matrix for each corpus, over the first one's terms in sorted order."""
        require(all(getattr(corpus, "ndim", 1) == 1 for corpus in corpora), "X is not one column")
        read = [[self._read(document) for document in corpus] for corpus in corpora]
        if len(self._alphabetical) < len(self.terms):
            self._alphabetical = np.array([self.terms[term] for term in sorted(self.terms)])
        entries = [np.concatenate(documents, axis=1) for documents in read]
        unseen = entries[0].shape[1]
        first_seen = np.full(len(self.terms), unseen, dtype=np.int32)
        np.minimum.at(first_seen, entries[0][0], np.arange(unseen, dtype=np.int32))
        vocabulary = self._alphabetical[first_seen[self._alphabetical] < unseen]
        column = np.full(len(self.terms), len(vocabulary), dtype=np.int32)
        column[vocabulary] = np.arange(len(vocabulary))
        # A plain fit leaves each training row in the order that its terms were first seen,
        # and sums over a row round accordingly.
        train = _matrix(read[0], first_seen[entries[0][0]], entries[0][1], unseen, dtype)
        train = type(train)(
            (train.data, column[entries[0][0]][train.indices], train.indptr),
            (len(read[0]), len(vocabulary)),
        )
        others = [
            _matrix(documents, column[terms], counts, len(vocabulary) + 1, dtype)[:, :-1]
            for documents, (terms, counts) in zip(read[1:], entries[1:], strict=True)
        ]
        return [train, *others]


def _matrix(
    documents: list[Array], columns: Array, counts: Array, width: int, dtype: DTypeLike
) -> scipy.sparse.csr_matrix:
    starts = np.cumsum([0, *(document.shape[1] for document in documents)], dtype=np.int32)
    arrays = get_config()["sparse_interface"] == "sparray"
    kind = scipy.sparse.csr_array if arrays else scipy.sparse.csr_matrix
    matrix = kind((counts.astype(dtype), columns, starts), shape=(len(documents), width))
    matrix.sort_indices()
    return matrix


def _kept_terms(model: Model, counts: scipy.sparse.csr_matrix) -> Array | None:
    """Return the columns within a vectoriser's limits, or None where it would refuse them."""
    low, high = (
        int(limit) if isinstance(limit, Integral) else limit * counts.shape[0]
        for limit in (model.min_df, model.max_df)
    )
    frequency = np.bincount(counts.indices, minlength=counts.shape[1])
    kept = np.flatnonzero((low <= frequency) & (frequency <= high))
    if model.max_features is not None and len(kept) > model.max_features:
        if model.binary:
            counts = counts.copy()
            counts.data.fill(1)
        totals = np.asarray(counts.sum(axis=0)).ravel()
        kept = np.sort(kept[(-totals[kept]).argsort()[: model.max_features]])
    return kept if len(kept) else None
