"""From the true margins at each physics step to a step's costs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from safe_filters.arrays import Floats
from safe_filters.compiling import cached


def margin_costs(names: Sequence[str], margins: Floats) -> dict[str, Any]:
    """Turn margins at k physics steps, shape (k, len(names)), into `costs`, `margins` and `violating_steps`.

    A constraint's cost is the share of the physics steps that violate it.
    """
    summary = np.empty(2 * len(names) + 1)
    _summarise(margins, summary)
    values = iter(summary.tolist())
    costs, smallest = dict(zip(names, values)), dict(zip(names, values))  # noqa: B905
    return {"costs": costs, "margins": smallest, "violating_steps": int(next(values))}


@cached
def _summarise(margins: Floats, summary: Floats) -> None:
    """Set the columns' shares of violations, then their least margins, and last the number of violating rows."""
    rows, count = margins.shape
    for column in range(count):
        violations, least = 0, np.inf
        for margin in margins[:, column]:
            violations += not margin >= 0  # NaN is not safe
            least = margin if margin < least or margin != margin else least
        summary[column], summary[count + column] = violations / rows, least
    summary[-1] = 0
    for row in range(rows):
        violated = False
        for margin in margins[row]:
            violated |= not margin >= 0
        summary[-1] += violated
