"""A solver's answer. Its values always come from evaluating its policy, never from the solver."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from safe_control.cmdp.evaluation import Table, as_table, evaluate, occupancy
from safe_control.cmdp.problem import CMDP, Limit
from safe_control.mixture import Mixture
from safe_filters.arrays import Floats

RELATIVE_TOLERANCE = 1e-7  # of the expected discounted sum of |reward|
ABSOLUTE_TOLERANCE = 1e-9  # of the largest value that the reward could sum to


@dataclass(frozen=True, eq=False)
class Solution:
    """A stationary policy. If it is not `feasible`, it is the nearest or last one that the solver reached."""

    cmdp: CMDP
    probabilities: Floats = field(repr=False)  # (pairs,)
    multipliers: dict[str, float] | None = None  # the objective's gain for a unit of looser threshold
    details: dict[str, Any] = field(default_factory=dict)  # what only some methods or outcomes have
    notes: list[str] = field(default_factory=list)
    mixture: Mixture | None = field(default=None, repr=False)
    iterates: dict[str, dict[str, Floats]] | None = field(default=None, repr=False)

    @cached_property
    def policy(self) -> Table:
        return as_table(self.cmdp, self.probabilities)

    @cached_property
    def values(self) -> dict[str, float]:
        return evaluate(self.cmdp, self.probabilities)

    @property
    def objective(self) -> float:
        """The value that is maximised: a minimised reward's is negated."""
        return sum(sign * self.values[name] for name, sign in self.cmdp.objective.items())

    @property
    def randomised(self) -> list[str]:
        """The states in which the policy has more than one action."""
        return [
            self.cmdp.states[s]
            for s in np.flatnonzero(self.cmdp.state_sum(self.probabilities > 0) > 1).tolist()
        ]

    @cached_property
    def broken(self) -> list[Limit]:
        """The limits that the policy exceeds by more than rounding."""
        return [limit for limit in self.cmdp.limits if self._breaks(limit)]

    @property
    def feasible(self) -> bool:
        return not self.broken and not self.cmdp.doomed_start

    def _breaks(self, limit: Limit) -> bool:
        discount = self.cmdp.discount_of(limit.reward)
        excess = limit.excess(self.values) - ABSOLUTE_TOLERANCE * self.cmdp.scale(limit.reward) / (
            1 - discount
        )
        if excess <= 0:
            return False
        visits = occupancy(self.cmdp, self.probabilities, discount)
        return excess > RELATIVE_TOLERANCE * (visits @ np.abs(self.cmdp.rewards[limit.reward]))

    def to_json(self) -> dict[str, Any]:
        names = ("feasible", "values", "multipliers", "randomised", "notes", "policy")
        return self.details | {name: getattr(self, name) for name in names}


def in_own_units(cmdp: CMDP, prices: Floats) -> dict[str, float]:
    """The multipliers of `cmdp`, from one for each limit of `cmdp.normalised()`."""
    unit = max(map(cmdp.scale, cmdp.objective), default=1.0)
    net = dict.fromkeys(cmdp.constraints, 0.0)
    for limit, price in zip(cmdp.limits, prices, strict=True):
        net[limit.reward] += limit.sign * float(price) * unit / cmdp.scale(limit.reward)
    return {name: abs(price) for name, price in net.items()}
