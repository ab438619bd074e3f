"""Rules that move Lagrange multipliers: how far each constraint is exceeded in, multipliers out.

The excess e of a constraint is positive when it is broken: (value - limit) / scale for an upper
limit, (limit - value) / scale for a lower one. Default gains suit an excess of order 1.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


@dataclass
class Rule(ABC):
    """Keeps `count` multipliers in [0, ceiling], so that they stay finite when a limit cannot be met."""

    count: int
    ceiling: float = 100.0
    initial: float = 0.0

    def __post_init__(self) -> None:
        self.values = np.full(self.count, float(self.initial))
        self.integral = self.values.copy()
        self.previous = np.zeros(self.count)
        self.updates = 0

    def update(self, excess: ArrayLike) -> Floats:
        """Take one excess for each constraint, and return the new multipliers, also kept in `values`."""
        excess = np.asarray(excess, dtype=np.float64)
        if excess.shape != (self.count,) or not np.isfinite(excess).all():
            raise ValueError(f"the excess must be {self.count} finite numbers, not {excess}")
        self.updates += 1
        self.values = self._project(self._step(excess))
        return self.values

    @abstractmethod
    def _step(self, excess: Floats) -> Floats:
        """Return the next multipliers, before projection."""

    def _project(self, values: Floats) -> Floats:
        return np.minimum(np.maximum(values, 0.0), self.ceiling)

    def get_state(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("values", "integral", "previous", "updates")}

    def set_state(self, state: dict[str, Any]) -> None:
        vars(self).update(state)


@dataclass
class Fast(Rule):
    """Dual ascent on the fast timescale: lambda += rate e / sqrt(k) at the k-th update."""

    rate: float = 1.0

    def _step(self, excess: Floats) -> Floats:
        return self.values + self.rate / self.updates**0.5 * excess


@dataclass
class Slow(Rule):
    """Dual ascent on the slow timescale, the usual baseline: lambda += rate e / k."""

    rate: float = 1.0

    def _step(self, excess: Floats) -> Floats:
        return self.values + self.rate / self.updates * excess


@dataclass
class Optimistic(Rule):
    """Ascent along the predicted excess: lambda += rate (2 e - the previous e)."""

    rate: float = 0.3

    def _step(self, excess: Floats) -> Floats:
        predicted, self.previous = 2 * excess - self.previous, excess
        return self.values + self.rate * predicted


@dataclass
class Augmented(Rule):
    """The augmented Lagrangian's weight lambda = max(0, I + penalty e), with I += rate (lambda - I)."""

    penalty: float = 1.0
    rate: float = 0.1

    def _step(self, excess: Floats) -> Floats:
        weight = self._project(self.integral + self.penalty * excess)
        self.integral = self.integral + self.rate * (weight - self.integral)
        return weight


@dataclass
class Pid(Rule):
    """lambda = kp s + I + kd max(0, rise in s), with I = max(0, I + ki e) and s the smoothed e."""

    kp: float = 1.0
    ki: float = 0.1
    kd: float = 0.5
    smoothing: float = 0.5

    def _step(self, excess: Floats) -> Floats:
        rise = (1 - self.smoothing) * (excess - self.previous)
        self.previous = self.previous + rise
        self.integral = self._project(self.integral + self.ki * excess)
        return self.kp * self.previous + self.integral + self.kd * np.maximum(rise, 0.0)


RULES: dict[str, type[Rule]] = {
    "pid": Pid,
    "augmented": Augmented,
    "optimistic": Optimistic,
    "fast": Fast,
    "slow": Slow,
}


def make_rule(name: str, count: int, **gains: float) -> Rule:
    """Return the rule of this name for `count` constraints."""
    if name not in RULES:
        raise ValueError(f"unknown multiplier rule {name!r}; choose from {', '.join(RULES)}")
    valid = [field.name for field in fields(RULES[name]) if field.name != "count"]
    for gain, value in gains.items():
        if gain not in valid:
            raise ValueError(f"unknown gain {gain!r} of the {name} rule; choose from {', '.join(valid)}")
        if not 0 <= value < (1 if gain == "smoothing" else np.inf):
            raise ValueError(f"the gain {gain} of the {name} rule cannot be {value}")
    return RULES[name](count, **gains)
