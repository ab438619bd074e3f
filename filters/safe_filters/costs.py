"""Costs as extra rewards: the keys that a step's `info` carries, and how to read them."""

from collections.abc import Mapping, Sequence
from typing import Any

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
    smallest = margins.min(axis=0).tolist()
    if all(margin >= 0 for margin in smallest):
        shares, steps = [0.0] * len(names), 0
    else:
        violated = ~(margins >= 0)  # NaN is not safe
        shares, steps = (violated.sum(axis=0) / len(margins)).tolist(), int(violated.any(axis=1).sum())
    return {
        "costs": dict(zip(names, shares, strict=True)),
        "margins": dict(zip(names, smallest, strict=True)),
        "violating_steps": steps,
    }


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
        for name, value in (*costs.items(), ("cost", info["cost"])):
            totals[name] = totals.get(name, 0.0) + value
        if last:
            info["episode_costs"] = dict(totals)


def safety_cost(costs: Mapping[str, float]) -> float:
    """Sum the named costs, but for energy."""
    return sum([value for name, value in costs.items() if name != "energy"], 0.0)
