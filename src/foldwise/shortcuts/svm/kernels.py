"""Kernel matrices on which libsvm takes exactly the steps that it would take on the rows.

libsvm rounds each kernel value to single precision, and one value rounded the other way
can send the solver to another solution within its tolerance. Matrix products round
differently from its own dot products, so the few entries near a rounding boundary, and the
diagonal, which it keeps in double precision, are computed again in libsvm's way.
"""

import math
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import scipy.sparse
from scipy.linalg.blas import ddot
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from foldwise._typing import Array, Floats, Matrix
from foldwise.shortcuts._inputs import require

_EPS = float(np.finfo(float).eps)
_CHUNK = 1 << 15
_SPARSE_ROWS = 256


class Products:
    """The dot products, or squared distances, of the training rows and each query to them."""

    def __init__(self, X: Matrix, queries: list[Matrix], distances: bool) -> None:
        self.X, self.sparse = X, hasattr(X, "toarray")
        self.matrices = [_multiply(rows, X) for rows in (X, *queries)]
        if self.sparse:
            self.norms = self.matrices[0].diagonal().copy()
        else:
            self.norms = np.array([ddot(row, row) for row in X])
        norms = [self.norms, *(row_norms(rows, squared=True) for rows in queries)]
        for matrix, own in zip(self.matrices, norms, strict=True) if distances else ():
            matrix *= -2
            matrix += own[:, None]
            matrix += self.norms
        self.nbytes = sum(matrix.nbytes for matrix in self.matrices)
        self.largest = max(own.max() for own in norms)
        # How far any entry may lie from libsvm's. Sparse dot products are its very own.
        spread = 4 * distances if self.sparse else 4 + math.sqrt(X.shape[1])
        self.error = spread * _EPS * self.largest * (2 if distances else 1)

    def dot(self, i: int, j: int) -> float:
        """Return the dot product of two training rows, rounded as libsvm rounds it."""
        if i == j:
            return float(self.norms[i])
        return float(
            _multiply(self.X[[i]], self.X[[j]])[0, 0] if self.sparse else ddot(self.X[i], self.X[j])
        )


def _multiply(rows: Matrix, X: Matrix) -> Array:
    if not hasattr(X, "toarray"):
        return np.asarray(rows @ X.T)
    # Either way SciPy adds in the order of the sorted columns, as libsvm does.
    right = (
        X.T.toarray(order="C")
        if X.shape[1] < X.shape[0]
        else cast(scipy.sparse.sparray, X.T).tocsr()
    )
    product = np.empty((rows.shape[0], X.shape[0]))
    for start in range(0, len(product), _SPARSE_ROWS):
        block = slice(start, start + _SPARSE_ROWS)
        product[block] = safe_sparse_dot(rows[block], right, dense_output=True)
    return product


@dataclass(frozen=True)
class Kernel:
    """A kernel, under the names that libsvm gives its settings."""

    kernel: str
    gamma: float
    coef0: float
    degree: int

    def matrices(self, products: Products) -> tuple[Array, list[Array], float]:
        """Return the training matrix, those of the queries, and a bound on the latter's error."""
        source, *queries = products.matrices
        matrix, n = np.empty_like(source), len(source)
        step, doubtful = max(1, _CHUNK // n), []
        for start in range(0, n, step):
            rows = slice(start, start + step)
            low, high = self._bounds(
                source[rows], self._apply(source[rows], matrix[rows]), products.error
            )
            doubtful.append(start * n + np.flatnonzero(low != high))
            require(len(doubtful[-1]) <= 8 * step + 64, "the rows lie too far from the origin")
        for i, j in zip(*np.divmod(np.concatenate(doubtful), n), strict=True):
            matrix[i, j] = self._exactly(products, int(i), int(j))
        rbf = self.kernel == "rbf"
        matrix.flat[:: n + 1] = 1.0 if rbf else [self._exactly(products, i, i) for i in range(n)]
        slope = 1.0 if self.kernel == "linear" else self.gamma
        if self.kernel == "poly":
            base = self.gamma * products.largest + abs(self.coef0)
            slope *= self.degree * base ** max(self.degree - 1, 0)
        error = slope * products.error
        error += 8 * _EPS * (1 if rbf else np.abs(matrix.diagonal()).max())
        return matrix, [self._apply(rows, np.empty_like(rows)) for rows in queries], error

    def _apply(self, products: Array, out: Array) -> Array:
        if self.kernel == "linear":
            np.copyto(out, products)
            return out
        np.multiply(products, -self.gamma if self.kernel == "rbf" else self.gamma, out=out)
        if self.kernel == "rbf":
            return np.exp(out, out=out)
        out += self.coef0
        out[...] = np.tanh(out) if self.kernel == "sigmoid" else _power(out, self.degree)
        return out

    def _bounds(self, products: Array, values: Array, error: float) -> list[Array]:
        """Return, in single precision, the extremes that libsvm's values could have."""
        if self.kernel == "rbf":
            slack = self.gamma * error + 4 * _EPS
            single = [np.empty(values.shape, np.float32) for _ in range(2)]
            return [
                np.multiply(values, 1 + way * slack, out=out, casting="unsafe")
                for way, out in zip((-1, 1), single, strict=True)
            ]
        bound: Any = error
        if self.kernel != "linear":
            bound = error + 4 * _EPS * (abs(self.coef0) / self.gamma + np.abs(products))
        shifted = (products + way * bound for way in (-1, 1))
        return [self._apply(each, each).astype(np.float32) for each in shifted]

    def _exactly(self, products: Products, i: int, j: int) -> Any:
        dot = products.dot(i, j)
        if self.kernel == "rbf":
            return math.exp(-self.gamma * (products.norms[i] + products.norms[j] - 2 * dot))
        if self.kernel == "linear":
            return dot
        inner = self.gamma * dot + self.coef0
        return math.tanh(inner) if self.kernel == "sigmoid" else _power(inner, self.degree)


def _power(base: Floats | float, degree: int) -> Floats | float:
    """Raise to a whole power by repeated squaring, which is how libsvm rounds."""
    result: Floats | float = 1.0
    while degree:
        result = result * base if degree % 2 else result
        degree //= 2
        base = base * base if degree else base
    return result
