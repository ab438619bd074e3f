"""Claims such as "violation_rate<0.01", judged by the confidence bound and not by the mean."""

import bisect
import math
import operator
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

from safe_control.evaluation.statistics import rate_interval
from safe_control.report.tables import number

PATTERN = re.compile(r"\s*([^<>]+?)\s*([<>]=?)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(%?)\s*")
OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
EXACT_RATES = re.compile(r"success_rate|violation_rate|violations\..*\.rate")
FEWEST_FOR_A_MEAN = 30
MOST_EPISODES = 10**9


@dataclass(frozen=True)
class Requirement:
    metric: str
    relation: str
    limit: float

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (match := PATTERN.fullmatch(text)):
            raise ValueError(
                f"a requirement reads like 'violation_rate<0.01' or 'success_rate>=90%', not {text!r}"
            )
        requirement = cls(match[1], match[2], float(match[3]) / (100 if match[4] else 1))
        if requirement.is_rate and not 0 < requirement.limit < 1:
            raise ValueError(
                f"{text!r}: a rate's limit must lie strictly between 0 and 1, such as 0.01 or 1%"
            )
        return requirement

    def __str__(self) -> str:
        return f"{self.metric}{self.relation}{self.limit:g}"

    @property
    def is_rate(self) -> bool:
        return bool(EXACT_RATES.fullmatch(self.metric))

    def holds(self, value: float) -> bool:
        return OPERATORS[self.relation](value, self.limit)

    def check_name(self, sample: Mapping[str, Any]) -> None:
        """Refuse a metric that the summary of a few episodes lacks."""
        names = list(dict(intervals(sample)))
        if sample["energy"] and sample["success_rate"]:
            names.append("energy_per_success")  # it has no value until the first success
        if self.metric not in names:
            raise ValueError(
                f"cannot require {self.metric!r}; this env gives {', '.join(dict.fromkeys(names))}"
            )

    def judge(self, summary: Mapping[str, Any]) -> dict[str, Any]:
        """Say whether the episodes show the claim, and how many it needs."""
        found = dict(intervals(summary))
        if self.metric not in found:
            return self._result(False, None, None, f"these episodes give no {self.metric}")
        side = "high" if "<" in self.relation else "low"
        mean, bound, count = found[self.metric]["mean"], found[self.metric][side], summary["episodes"]
        met = self.holds(bound) and (self.is_rate or count >= FEWEST_FOR_A_MEAN)
        needed = self._episodes_needed(mean, bound, side, count)
        reason = (
            f"after {count:,} episodes the {'upper' if side == 'high' else 'lower'} bound is {number(bound)}"
        )
        if needed is None:
            reason += f", and the estimate itself is {number(mean)}"
        else:
            reason += f"; at the present estimate of {number(mean)}, the claim needs {needed:,} episodes"
        return self._result(met, bound, needed, reason)

    def _result(self, met: bool, bound: float | None, needed: int | None, reason: str) -> dict[str, Any]:
        message = f"{self} is {'met' if met else 'NOT met'}: {reason}."
        return {
            "requirement": str(self),
            "met": met,
            "bound": bound,
            "episodes_needed": needed,
            "message": message,
        }

    def _episodes_needed(self, mean: float, bound: float, side: str, count: int) -> int | None:
        """How many episodes bring the bound inside the limit, if the estimate stays where it is."""
        if not self.holds(mean) or (mean == self.limit != bound):
            return None
        if not self.is_rate:
            shrinkage = (bound - mean) / (self.limit - mean) if bound != mean else 0.0
            return max(FEWEST_FOR_A_MEAN, math.ceil(count * shrinkage**2))
        rounded = math.ceil if side == "high" else math.floor

        def enough(total: int) -> bool:
            return self.holds(getattr(rate_interval(rounded(round(mean * total, 6)), total), side))

        totals = range(1, count + 1 if self.holds(bound) else MOST_EPISODES)
        return 1 + bisect.bisect_left(totals, True, key=enough)


def intervals(summary: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Mapping[str, float]]]:
    """Every interval in a summary, under its dotted name."""
    for name, value in summary.items():
        if isinstance(value, Mapping):
            if isinstance(value.get("low"), float) and "mean" in value:
                yield prefix + name, value
            else:
                yield from intervals(value, f"{prefix}{name}.")
