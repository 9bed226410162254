"""A Hessian of the form R'R, where R has a row for each round and a column for each expert, and Newton's equations."""

from typing import Any

import numpy as np
lazy from scipy.sparse import csr_array
lazy from scipy.sparse.linalg import LinearOperator, cg

from dgprune.data.tables import Array
from dgprune.experts.advice import Advice
from dgprune.experts.kernels.mixing import add_products

_MOST_DENSE = 1000  # experts
_RIDGE = 1e-14  # keeps the equations solvable when experts are copies of each other
_MOST_ITERATIONS = 500


def empty_curvature(experts: int) -> DenseCurvature | SparseCurvature:
    """The kind that suits so many experts, with no rounds yet."""
    return DenseCurvature(experts) if experts <= _MOST_DENSE else SparseCurvature(experts)


def _matrix(roots: Advice, experts: int) -> Any:
    return csr_array((roots.values, roots.who, roots.starts), (roots.length, experts))


class DenseCurvature:
    """Forms the Hessian, and solves by elimination."""

    def __init__(self, experts: int) -> None:
        self._lower = np.zeros((experts, experts))

    def add(self, roots: Advice) -> None:
        """Take in some rows of R."""
        experts, cells = len(self._lower), len(roots.values)
        if cells == roots.length * experts:
            rows = roots.values.reshape(-1, experts)
        elif cells > roots.length * max(16, experts // 6):  # so many are awake that BLAS wins, zeros and all
            rows = _matrix(roots, experts).toarray()
        else:
            add_products(*roots, self._lower)
            return
        self._lower += np.tril(rows.T @ rows)

    def diagonal(self) -> Array:
        """The diagonal of R'R."""
        return self._lower.diagonal()

    def solve(self, extra: Array, target: Array, weights: Array) -> Array:
        """The x with x . weights = 0 that minimises x'(R'R + diag(extra))x / 2 - x . target."""
        matrix = self._lower + self._lower.T
        np.fill_diagonal(matrix, self.diagonal() * (1 + _RIDGE) + extra)
        pivot, ratios = _pivot(weights)
        matrix -= np.outer(ratios, matrix[pivot])
        matrix -= np.outer(matrix[:, pivot], ratios)
        matrix[pivot, pivot] = 1.0
        scales = np.abs(matrix.diagonal()) ** -0.5
        try:
            free = np.linalg.solve(scales[:, None] * matrix * scales, scales * (target - ratios * target[pivot]))
        except np.linalg.LinAlgError:
            return np.full(len(weights), np.nan)
        return _balanced(scales * free, pivot, ratios)


class SparseCurvature:
    """Keeps R, and solves by conjugate gradients, for more experts than a Hessian can be formed for."""

    def __init__(self, experts: int) -> None:
        self._blocks: list[Any] = []
        self._diagonal = np.zeros(experts)

    def add(self, roots: Advice) -> None:
        """Take in some rows of R."""
        self._blocks.append(_matrix(roots, len(self._diagonal)))
        self._diagonal += np.bincount(roots.who, roots.values**2, len(self._diagonal))

    def diagonal(self) -> Array:
        """The diagonal of R'R."""
        return self._diagonal

    def solve(self, extra: Array, target: Array, weights: Array) -> Array:
        """As for DenseCurvature, but only nearly."""
        pivot, ratios = _pivot(weights)
        scales, transposes = (self._diagonal + extra) ** -0.5, [block.T for block in self._blocks]

        def times(free: Array) -> Array:
            """The matrix of the reduced and scaled equations, times a vector."""
            x = _balanced(scales * free, pivot, ratios)
            product = extra * x
            for block, transpose in zip(self._blocks, transposes, strict=True):
                product += transpose @ (block @ x)
            reduced: Array = scales * (product - ratios * product[pivot])
            return reduced

        operator = LinearOperator((len(weights), len(weights)), times, dtype=np.float64)
        free, _ = cg(operator, scales * (target - ratios * target[pivot]), rtol=1e-3, maxiter=_MOST_ITERATIONS)
        return _balanced(scales * free, pivot, ratios)


def _pivot(weights: Array) -> tuple[int, Array]:
    """The largest weight, which takes up what the others gain or lose, and each weight as a fraction of it."""
    pivot = int(weights.argmax())
    return pivot, weights / weights[pivot]


def _balanced(x: Array, pivot: int, ratios: Array) -> Array:
    """Sets the pivot's cell so that x . weights = 0."""
    x[pivot] = 0.0
    x[pivot] = -(ratios @ x)
    return x
