"""From finished episodes to multipliers, whatever the units of each cost."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from safe_control.multipliers import make_rule
from safe_control.policy import Floats
from safe_control.settings import MultiplierSettings
from safe_control.training.goal import Goal
from safe_control.training.sampler import Episode

KNOTS = 5  # limits, across a conditioned range, that have multipliers of their own
LEAST_EPISODES = 8  # for each knot and update
MEMORY = 0.8  # of running averages, from one update to the next
LARGEST_EXCESS = 3.0
SETTLING_SHARE = 0.15  # the part of a run whose episodes still shape its last policy
GAINS: dict[str, dict[str, float]] = {
    "pid": {"kp": 0.5, "ki": 0.12, "kd": 0.2},
    "augmented": {"penalty": 0.3, "rate": 0.25},
    "optimistic": {"rate": 0.12},
    "fast": {"rate": 0.5},
    "slow": {"rate": 1.0},
}


class Multipliers(NamedTuple):
    """What learners get. `values` is (knots, constraints); `excess` is in each constraint's own units."""

    knots: Floats
    values: Floats
    excess: Floats
    episode_length: float

    def at(self, observations: np.ndarray) -> Floats:
        """Return the multipliers, (..., constraints), at the limit that each observation ends with."""
        return nearness(self.knots, observations[..., -1]) @ self.values


def nearness(knots: Floats, thresholds: np.ndarray) -> Floats:
    """Return the weights, (..., knots), of linear interpolation. A single knot has all the weight."""
    return np.stack([np.interp(thresholds, knots, unit) for unit in np.eye(len(knots))], axis=-1)


class Budgets:
    """Feeds a rule the excess over each limit, in units of its own recent size.

    A noisy estimate that is steered onto the limit ends above it half of the time. So the aim lies
    `caution` standard errors inside the limit, but never more than half of the way to zero or certainty.
    """

    def __init__(self, goal: Goal, settings: MultiplierSettings, total_steps: int):
        self._constraints = goal.enforced
        self._caution = settings.caution
        self._knots = np.linspace(*goal.conditioned, KNOTS) if goal.conditioned else np.zeros(1)
        self._settling_steps = SETTLING_SHARE * total_steps / len(self._knots)
        self._shape = (len(self._knots), len(self._constraints))
        gains = GAINS[settings.rule] | settings.gains
        self._rule = make_rule(settings.rule, self._shape[0] * self._shape[1], **gains)
        self._pending: list[Episode] = []
        self._variance = np.zeros(len(self._constraints))
        self._excess = np.zeros(self._shape)
        self._usual_size = np.zeros(self._shape)
        self._length = 1.0

    @property
    def multipliers(self) -> Multipliers:
        return Multipliers(self._knots, self._rule.values.reshape(self._shape), self._excess, self._length)

    def update(self, episodes: Sequence[Episode]) -> None:
        """Take a batch's episodes. The multipliers wait until enough of them have ended."""
        if episodes:
            self._length = sum(episode["length"] for episode in episodes) / len(episodes)
        self._pending += episodes if self._constraints else []
        if len(self._pending) < LEAST_EPISODES * len(self._knots):
            return
        columns = {key: np.array([episode[key] for episode in self._pending]) for key in self._pending[0]}
        self._pending = []
        excesses = np.column_stack(
            [
                each.sign
                * (
                    columns[f"constraints.{name}"]
                    - (columns["threshold"] if each.conditioned else each.limit)
                )
                for name, each in self._constraints.items()
            ]
        )
        near = nearness(self._knots, columns["threshold"])
        means = near.T @ excesses / np.maximum(near.sum(axis=0), 1.0)[:, None]
        self._variance += (1 - MEMORY) * ((excesses - near @ means).var(axis=0) - self._variance)
        error = np.sqrt(self._variance / max(self._settling_steps / self._length, 1.0))
        self._excess = means + np.minimum(self._caution * error, self._room() / 2)
        size = np.abs(self._excess)
        usual = self._usual_size if self._rule.updates else size
        scale = np.maximum(usual, size / LARGEST_EXCESS)
        self._usual_size = MEMORY * usual + (1 - MEMORY) * size
        self._rule.update(np.divide(self._excess, scale, out=np.zeros(self._shape), where=scale > 0).ravel())

    def _room(self) -> Floats:
        """How far inside its limit each measure can be expected to go."""
        return np.array(
            [
                max(1 - each.limit, 0.0)
                if each.sign < 0 and (each.signal == "success" or each.measure == "chance")
                else abs(each.limit)
                for each in self._constraints.values()
            ]
        )

    def get_state(self) -> dict[str, Any]:
        kept = ("_pending", "_variance", "_excess", "_usual_size", "_length")
        return {"rule": self._rule.get_state(), "own": {name: getattr(self, name) for name in kept}}

    def set_state(self, state: dict[str, Any]) -> None:
        self._rule.set_state(state["rule"])
        vars(self).update(state["own"])
