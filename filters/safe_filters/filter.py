"""The interface that every safety filter has."""

import copy
import math
from abc import ABC, abstractmethod
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from safe_filters.arrays import FLOAT32, FLOAT64, Floats, finite


class Status(StrEnum):
    """What a filter did with an action."""

    UNCHANGED = "unchanged"  # the action was safe
    CORRECTED = "corrected"  # replaced by the nearest safe action
    RELAXED = "relaxed"  # no safe action exists; this one violates least
    FALLBACK = "fallback"  # the backup controller acted


class Decision(NamedTuple):
    """A filter's answer: an action within the limits, with the smallest predicted margin and its name."""

    action: Floats
    status: Status
    margin: float
    constraint: str


class FilterResult(NamedTuple):
    """The outcome of one call. `correction` is the Euclidean distance from `proposed` to `action`."""

    action: Floats
    status: Status
    proposed: Floats
    correction: float
    margin: float
    constraint: str

    def as_info(self) -> dict[str, Any]:
        """Return the entry for `info["filter"]`, with the status as plain text."""
        info: dict[str, Any] = dict(zip(self._fields, self, strict=True))
        info["status"] = str(self.status)
        return info


class SafetyFilter(ABC):
    """Maps a proposed action to a safe one, between the limits `low` and `high`, each of shape (m,)."""

    low: Floats
    high: Floats

    def __call__(self, action: ArrayLike, state: ArrayLike | None = None) -> FilterResult:
        """Filter `action` in `state`, by default the system's present state.

        The result keeps the action's floating-point type, and a safe action keeps every bit.
        """
        proposed = finite(action, "action", self.low.shape)
        present = self.read_state() if state is None else finite(state, "state", (self.state_size,))
        decision = self.decide(proposed, present)
        narrow = getattr(action, "dtype", FLOAT64) == FLOAT32
        executed: Floats = decision.action.astype(np.float32) if narrow else decision.action.copy()
        correction = math.dist(executed.tolist(), proposed.tolist())
        return FilterResult(
            executed, decision.status, proposed, correction, decision.margin, decision.constraint
        )

    @property
    @abstractmethod
    def state_size(self) -> int:
        """The length of a state vector."""

    @abstractmethod
    def read_state(self) -> Floats:
        """Return the system's present state."""

    @abstractmethod
    def decide(self, proposed: Floats, state: Floats) -> Decision:
        """Choose the action. Both arguments are finite and well shaped; `proposed` may exceed the limits."""

    def reset(self) -> None:  # noqa: B027
        """Forget the last episode."""

    def observe(self, observation: Any, info: dict[str, Any]) -> None:  # noqa: B027
        """Take the env's latest output. Wrappers call this after every reset and step."""

    def narrow(self, low: Floats, high: Floats) -> None:
        """Keep to tighter action limits from now on."""
        raise ValueError(f"the filter's limits {self.low}, {self.high} exceed the env's {low}, {high}")

    def for_new_env(self, env: Any) -> "SafetyFilter":
        """Return the same filter for an env that was rebuilt from its spec."""
        return copy.deepcopy(self)

    def can_certify(self) -> bool:
        """Whether a safe action exists in the present state. Call `reset` afterwards."""
        status = self((self.low + self.high) / 2).status
        return status in (Status.UNCHANGED, Status.CORRECTED)
