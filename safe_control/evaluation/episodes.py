"""The results of many episodes, one record each."""

import math
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from safe_control.evaluation.tally import Record

BINS_PER_E = 50  # latencies are counted in bins 2% wide


def latency_bin(seconds: float) -> int:
    return math.ceil(BINS_PER_E * math.log(seconds * 1e6 + 1e-3))


@dataclass
class Episodes:
    """`episodes["energy"]` is that value for each episode, in the order of the seeds."""

    records: list[Record] = field(default_factory=list)
    latencies: Counter[int] = field(default_factory=Counter)
    traces: list[dict[str, Any]] = field(default_factory=list)
    time_unit: str = "steps"

    def __len__(self) -> int:
        return len(self.records)

    def __contains__(self, name: str) -> bool:
        return name in self.names

    def __getitem__(self, name: str) -> np.ndarray:
        """An episode that never gave this signal, when others did, counts as 0."""
        if name not in self:
            raise ValueError(f"the env gives no {name}; the episodes have: {', '.join(self.names)}")
        return np.array([record.get(name, 0.0) for record in self.records])

    @cached_property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for record in self.records for name in record))

    def under(self, prefix: str) -> list[str]:
        """The names that follow `prefix` and a dot."""
        return [name.partition(".")[2] for name in self.names if name.startswith(f"{prefix}.")]

    def present(self, name: str) -> np.ndarray:
        """The values of the episodes that have one."""
        return np.array([record[name] for record in self.records if name in record])

    def latency(self, quantile: float) -> float:
        """A quantile of the filter's time for one call, in microseconds, rounded up by at most 2%."""
        bins, counts = zip(*self.latencies.items(), strict=True)
        return math.exp(np.quantile(bins, quantile, weights=counts, method="inverted_cdf") / BINS_PER_E)

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        return cls(
            [record for part in parts for record in part.records],
            sum((part.latencies for part in parts), Counter()),
            [trace for part in parts for trace in part.traces],
            parts[0].time_unit,
        )

    def to_json(self) -> dict[str, Any]:
        latencies = sorted(self.latencies.items())
        return {
            "records": self.records,
            "latencies": latencies,
            "traces": self.traces,
            "unit": self.time_unit,
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        return cls(data["records"], Counter(dict(data["latencies"])), data["traces"], data["unit"])
