"""Sparse, diagonally dominant systems.

Where states have only near neighbours, as in a grid, LU factors stay sparse. Where any state can lead to any
other, they fill in; a Krylov method then takes less time, and no more memory than the matrix.
"""

import functools
from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.sparse.linalg import bicgstab, splu

from safe_filters.arrays import Floats

ALWAYS_FACTORISE = 1000  # states
WIDEST_BAND = 2  # times the square root of the number of states, which is a square grid's band
ATTEMPTS, ITERATIONS, TOLERANCE = 3, 1000, 1e-13


def linear_solver(system: sparse.csr_array) -> Callable[..., Floats]:
    """Return `solve(b)` for one column or several, where `solve(b, "T")` uses the transpose."""
    # The matrix needs no pivoting, and its factors stay sparser without.
    factors = functools.cache(
        lambda: splu(system.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    )
    if system.shape[0] <= ALWAYS_FACTORISE or _band(system) <= WIDEST_BAND * system.shape[0] ** 0.5:
        return factors().solve

    def solve(right: Floats, form: str = "N") -> Floats:
        if right.ndim == 2:
            return np.column_stack([solve(column, form) for column in right.T])
        matrix = system.T if form == "T" else system
        size = np.linalg.norm(right) or 1.0
        for attempt in range(ATTEMPTS):
            # From zero, a uniform right side would make the method break down.
            guess = np.random.default_rng(attempt).random(len(right)) / len(right) ** 0.5
            answer = (
                size * bicgstab(matrix, right / size, guess, rtol=0, atol=TOLERANCE, maxiter=ITERATIONS)[0]
            )
            if np.linalg.norm(matrix @ answer - right) <= TOLERANCE * (size + 10 * np.linalg.norm(answer)):
                return answer
        return factors().solve(right, form)

    return solve


def _band(system: sparse.csr_array) -> float:
    """The mean distance of an entry from the diagonal, in the best order."""
    arrivals = np.bincount(system.indices)
    usual = arrivals <= 20 * arrivals.mean()
    if not usual.all():  # a few states that all others lead to cause no fill
        system = system[usual][:, usual]
    place = np.argsort(reverse_cuthill_mckee(system))
    return float(abs(np.repeat(place, np.diff(system.indptr)) - place[system.indices]).mean())
