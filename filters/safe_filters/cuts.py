"""Linearised margins, gathered for the next QP."""

from typing import NamedTuple

import numpy as np

from safe_filters.arrays import Floats, Ints
from safe_filters.compiling import cached, direct, entry_point


class Cuts(NamedTuple):
    """The inequalities `rows @ plan >= bounds`. Unused rows are zero; when full, the oldest is replaced.

    A row is in units of its margin's buffer, so that violations of different constraints compare.
    """

    rows: Floats
    bounds: Floats
    # Shape (1,): how many were added since the last clearing.
    count: Ints  # type: ignore[assignment]


def empty_cuts(capacity: int, plan_size: int) -> Cuts:
    return Cuts(np.zeros((capacity, plan_size)), np.full(capacity, -1.0), np.zeros(1, dtype=np.int64))


@direct
@entry_point
def clear_cuts(cuts: Cuts) -> None:
    rows, bounds, count = cuts
    for row in range(min(count[0], len(bounds))):
        bounds[row] = -1.0
        for column in range(rows.shape[1]):
            rows[row, column] = 0.0
    count[0] = 0


@cached
def add_cut(cuts: Cuts, gradient: Floats, excess: float, plan: Floats) -> None:
    """Ask for `excess + gradient @ (new_plan - plan) >= 0`."""
    row = cuts.count[0] % len(cuts.bounds)
    bound = -excess
    for column in range(len(plan)):
        cuts.rows[row, column] = gradient[column]
        bound += gradient[column] * plan[column]
    cuts.bounds[row] = bound
    cuts.count[0] += 1
