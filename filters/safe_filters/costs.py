"""Costs as extra rewards: the keys that a step's `info` carries, and how to read them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numba import njit

from safe_filters.arrays import Floats


def read_cost(info: Mapping[str, Any], name: str) -> float:
    """Return this step's "cost", or an entry of `info["costs"]`. A missing one is an error, never zero."""
    source = info if name == "cost" else info.get("costs", {})
    if name not in source:
        given = [*(["cost"] if "cost" in info else []), *info.get("costs", {})]
        raise ValueError(f"the env gives no cost named {name!r}; it gives: {', '.join(given) or 'none'}")
    return float(source[name])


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


class CostLedger:
    """Sums an episode's costs."""

    def __init__(self) -> None:
        self._totals: dict[str, float] = {}

    def reset(self) -> None:
        self._totals = {}

    def record(self, info: dict[str, Any], last: bool) -> None:
        """Add `info["costs"]` to the totals. Set `cost` unless given, `energy`, and at the end the totals."""
        costs, totals = info["costs"], self._totals
        if "energy" in costs:
            info["energy"] = costs["energy"]
        cost = info["cost"] = info["cost"] if "cost" in info else safety_cost(costs)
        for name, value in costs.items():
            totals[name] = totals.get(name, 0.0) + value
        totals["cost"] = totals.get("cost", 0.0) + cost
        if last:
            info["episode_costs"] = dict(totals)


def safety_cost(costs: Mapping[str, float]) -> float:
    """Sum the named costs, but for energy."""
    total = 0.0
    for name, value in costs.items():
        if name != "energy":
            total += value
    return total
