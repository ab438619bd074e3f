"""Costs as extra rewards: the keys that a step's `info` carries, and how to read them."""

from collections.abc import Mapping
from typing import Any


def read_cost(info: Mapping[str, Any], name: str) -> float:
    """Return this step's "cost", or an entry of `info["costs"]`. A missing one is an error, never zero."""
    source = info if name == "cost" else info.get("costs", {})
    if name not in source:
        given = [*(["cost"] if "cost" in info else []), *info.get("costs", {})]
        raise ValueError(f"the env gives no cost named {name!r}; it gives: {', '.join(given) or 'none'}")
    return float(source[name])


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
        if "cost" not in info:
            info["cost"] = safety_cost(costs)
        for name, value in costs.items():
            totals[name] = totals.get(name, 0.0) + value
        totals["cost"] = totals.get("cost", 0.0) + info["cost"]
        if last:
            info["episode_costs"] = dict(totals)


def safety_cost(costs: Mapping[str, float]) -> float:
    """Sum the named costs, but for energy."""
    total = 0.0
    for name, value in costs.items():
        if name != "energy":
            total += value
    return total
