"""Running totals of one episode. Their size does not depend on its length."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from safe_control.settings import Constraint
from safe_filters.costs import read_cost, safety_cost

Record = dict[str, float]


class Tally:
    """Times are in seconds if the task has a `control_period`, and otherwise in steps (`period` is 1)."""

    def __init__(self, budgets: Mapping[str, Constraint], period: float):
        self.length = 0
        self._budgets, self._period = budgets, period
        self._sums: defaultdict[str, float] = defaultdict(float)
        self._costs: defaultdict[str, float] = defaultdict(float)
        self._statuses: defaultdict[str, float] = defaultdict(float)
        self._measured: defaultdict[str, float] = defaultdict(float)
        self._margins: Record = {}
        self._first: Record = {}

    def add(self, reward: float, info: Mapping[str, Any], last: bool) -> None:
        sums, totals, margins, costs = self._sums, self._costs, self._margins, info.get("costs", {})
        sums["return"] += reward
        for name, value in costs.items():
            totals[name] += float(value)
        for name, margin in info.get("margins", {}).items():
            if margin < margins.get(name, math.inf):
                margins[name] = margin
        if "energy" in info and "energy" not in costs:
            totals["energy"] += float(info["energy"])
        if "cost" in info or costs.keys() - {"energy"}:
            cost = float(info["cost"] if "cost" in info else safety_cost(costs))
            sums["cost"] += cost
            if cost > 0:
                self._add_violation(info, {name: costs[name] for name in costs if name != "energy"})
        if "filter" in info:
            self._statuses[info["filter"]["status"]] += 1
        if last and "is_success" in info:
            sums["success"] = float(bool(info["is_success"]))
        for name, budget in self._budgets.items():
            self._measure(name, budget, _signal(budget.signal or name, reward, info, last))
        self.length += 1

    def _add_violation(self, info: Mapping[str, Any], costs: Mapping[str, float]) -> None:
        self._sums["violating_steps"] += info.get("violating_steps", 1)
        for name in [name for name, value in costs.items() if value > 0] or ["cost"]:
            self._sums[f"duration.{name}"] += self._period
            self._first.setdefault(f"first.{name}", (self.length + 1) * self._period)

    def _measure(self, name: str, budget: Constraint, value: float) -> None:
        if budget.measure == "chance":
            self._measured[name] = max(self._measured[name], float(value > 0))
        else:
            self._measured[name] += value if budget.discount is None else value * budget.discount**self.length

    def record(self) -> Record:
        """The finished episode. A key is missing if the env gave no such signal."""
        record = {"length": self.length, **self._sums, **self._first}
        record |= {f"costs.{name}": total for name, total in self._costs.items()}
        record |= {f"filter.{status}": count for status, count in self._statuses.items()}
        for name, value in self._measured.items():
            record[f"budgets.{name}"] = (
                value / self.length if self._budgets[name].measure == "mean" else value
            )
        if "energy" in self._costs:
            record["energy"] = self._costs["energy"]
        if "cost" in self._sums:
            record["violated"] = float("violating_steps" in self._sums)
            record.setdefault("violating_steps", 0)
        for name, value in record.items():
            if not math.isfinite(value):
                raise ValueError(f"an episode's {name} is {value}: the env or the agent gave NaN or infinity")
        margins = {
            f"margins.{name}": margin for name, margin in self._margins.items() if math.isfinite(margin)
        }
        return {name: float(value) for name, value in (record | margins).items()}


def _signal(name: str, reward: float, info: Mapping[str, Any], last: bool) -> float:
    if name == "success":
        if last and "is_success" not in info:
            raise ValueError("the env gives no is_success at the end of an episode")
        return float(last and bool(info["is_success"]))
    return reward if name == "reward" else read_cost(info, name)
