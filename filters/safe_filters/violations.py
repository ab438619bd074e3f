"""From the true margins at each physics step to a step's costs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import njit

from safe_filters.arrays import Floats


def margin_costs(names: Sequence[str], margins: Floats) -> dict[str, Any]:
    """Turn margins at k physics steps, shape (k, len(names)), into `costs`, `margins` and `violating_steps`.

    A constraint's cost is the share of the physics steps that violate it.
    """
    summary = np.empty(2 * len(names) + 1)
    _summarise(margins, summary)
    values, costs, smallest = summary.tolist(), {}, {}
    for column, name in enumerate(names):
        costs[name], smallest[name] = values[2 * column], values[2 * column + 1]
    return {"costs": costs, "margins": smallest, "violating_steps": int(values[-1])}


@njit(cache=True)
def _summarise(margins: Floats, summary: Floats) -> None:
    """Set each column's share of violations and its least margin, and last the number of violating rows."""
    rows, count = margins.shape
    for column in range(count):
        violations, least = 0, np.inf
        for margin in margins[:, column]:
            violations += not margin >= 0  # NaN is not safe
            least = margin if margin < least or margin != margin else least
        summary[2 * column], summary[2 * column + 1] = violations / rows, least
    summary[-1] = 0
    for row in range(rows):
        violated = False
        for margin in margins[row]:
            violated |= not margin >= 0
        summary[-1] += violated
