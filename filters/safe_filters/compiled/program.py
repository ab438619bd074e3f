"""A cone program whose data are linear in the parameters."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from safe_filters.arrays import Floats, Ints

Indices = NDArray[np.uint32]  # unsigned, so that compiled loops need no test for a negative index


def as_dense(value: Any) -> Floats:
    """cvxpy holds the values of diagonal and sparse leaves as SciPy arrays."""
    return value.toarray() if sparse.issparse(value) else np.asarray(value)


class Cones(NamedTuple):
    """The cones, in the order of their rows."""

    zero: int
    nonneg: int
    second_order: list[int]
    semidefinite: list[int]  # the matrices' sides
    exponential: int
    power: list[list[float]]  # each cone's exponents, which sum to one

    @property
    def sizes(self) -> list[int]:
        """The number of rows in each cone. Each linear row is a cone of its own."""
        return (
            [1] * (self.zero + self.nonneg)
            + self.second_order
            + [side * (side + 1) // 2 for side in self.semidefinite]
            + [3] * self.exponential
            + [len(exponents) + 1 for exponents in self.power]
        )


@dataclass(frozen=True)
class Program:
    """Minimise z'Pz / 2 + q'z + d over z, of length `size`, subject to Az + b in `cones`.

    The data form one sparse matrix, with `starts` and `columns` as in the CSR format:

        [P q]
        [0 d]
        [A b]

    Every row stores its last column. The stored values are linear in theta, which is the parameters laid
    end to end and followed by a one: term k adds `weights[k] * theta[sources[k]]` to value
    `targets[k]`.

    z = (x, t), where x has length `free`. The rest, t, are the arguments of squares in the objective.
    They appear only in their own block of P, and in the first rows of A, which read Bx - t + c = 0.

    `outputs` gives each Variable's entries as indices into a point, which is x followed by a zero.
    """

    size: int
    free: int
    cones: Cones
    starts: Indices
    columns: Indices
    targets: Indices
    sources: Indices
    weights: Floats
    outputs: dict[str, Ints]

    @property
    def rows(self) -> Ints:
        """The row of each stored value."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def may_be_infinite(self, count: int) -> NDArray[np.bool_]:
        """Which of theta's `count` entries reach nothing but the bounds of linear inequalities."""
        row = self.rows - (self.size + 1 + self.cones.zero)
        is_bound = (self.columns == self.size) & (row >= 0) & (row < self.cones.nonneg)
        return np.bincount(self.sources[~is_bound[self.targets]], minlength=count) == 0
