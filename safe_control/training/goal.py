"""What a run optimises: from an env's named signals to one reward stream, or head, for each critic."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from safe_control.config import needs_guidance, resolve
from safe_control.policy import Floats
from safe_control.settings import Constraint
from safe_filters.costs import read_cost

# The first columns of a step's signals. Those that an env does not give are NaN, and are only logged.
LOGGED = ("reward", "success", "logged cost", "logged energy", "violating steps", "intervened")
REWARD, SUCCESS, COST, ENERGY, VIOLATING, INTERVENED = range(len(LOGGED))


class Goal:
    """Head 0 is the objective. Head i follows the i-th enforced constraint, signed so that more is better.

    `watched` constraints are measured like the enforced ones, but have no head.
    """

    def __init__(
        self,
        objective: Mapping[str, float],
        enforced: Mapping[str, Constraint],
        watched: Mapping[str, Constraint],
        discount: float,
    ):
        self.enforced = resolve(enforced)
        self.measured = self.enforced | resolve(watched)
        self.conditioned = next(
            (each.conditioned for each in self.enforced.values() if each.conditioned), None
        )
        self.needs_guidance = needs_guidance(objective, self.enforced)
        self.discount = discount
        heads = [objective, *(_penalised(each, objective) for each in self.enforced.values())]
        names = {name for head in heads for name in head} | {str(c.signal) for c in self.measured.values()}
        self._needs_success = "success" in names
        self._costs = sorted(names - {"reward", "success"})
        self._columns = {"reward": REWARD, "success": SUCCESS} | {
            name: len(LOGGED) + index for index, name in enumerate(self._costs)
        }
        self._used = [self._columns[name] for name in sorted(names)]
        self._mixing = np.array([[head.get(name, 0.0) for head in heads] for name in sorted(names)])

    def read(self, reward: Any, info: dict[str, Any], last: bool) -> list[float]:
        """Return one step's signals."""
        if last and self._needs_success and "is_success" not in info:
            raise ValueError("the env gives no success: info['is_success'] is missing at an episode's end")
        cost = info.get("cost", math.nan)
        return [
            float(reward),
            float(info.get("is_success", math.nan)) if last else 0.0,
            cost,
            info.get("energy", math.nan),
            info.get("violating_steps", float(cost > 0) if "cost" in info else math.nan),
            float(info["filter"]["status"] != "unchanged") if "filter" in info else math.nan,
            *[read_cost(info, name) for name in self._costs],
        ]

    def measure(self, signals: Floats) -> dict[str, float]:
        """Summarise one episode's signals, (length, k)."""
        totals = signals.sum(axis=0).tolist()
        return {
            "return": totals[REWARD],
            "length": len(signals),
            "success_rate": totals[SUCCESS],
            "violation_rate": min(totals[VIOLATING], 1.0),
            "energy": totals[ENERGY],
            "cost": totals[COST],
        } | {
            f"constraints.{name}": each.value(signals[:, self._columns[str(each.signal)]])
            for name, each in self.measured.items()
        }

    def heads(self, signals: Floats, ends: np.ndarray, carried: Floats) -> tuple[Floats, Floats, Floats]:
        """Turn signals (t, n, k) into each head's rewards, discounts and weights, (t, n, heads) each.

        A weight is how much a step still counts towards its episode's measure: discount^t for a discounted
        sum, and 0 after the first violation for a chance. `carried`, (n, heads), holds the weights from
        one batch to the next, and is updated in place.
        """
        used = signals[..., self._used]
        if not np.isfinite(used).all():
            raise ValueError("the env gave a reward or a cost that is NaN or infinite")
        rewards = used @ self._mixing
        discounts, fading = np.full_like(rewards, self.discount), np.ones_like(rewards)
        for head, each in enumerate(self.enforced.values(), start=1):
            if each.guide:
                continue
            if each.discount is not None:
                discounts[..., head] = fading[..., head] = each.discount
            elif each.measure == "chance":
                happened = signals[..., self._columns[str(each.signal)]] > 0
                rewards[..., head] = -each.sign * happened
                discounts[happened, head] = fading[happened, head] = 0.0
            elif each.measure == "mean":
                rewards[..., head] += each.sign * each.limit  # so that a longer episode is no worse
        weights = np.ones_like(rewards)
        for step in range(len(rewards) if (fading < 1).any() or (carried < 1).any() else 0):
            weights[step] = carried
            carried[:] = np.where(ends[step, :, None], 1.0, carried * fading[step])
        return rewards, discounts, weights


def _penalised(constraint: Constraint, objective: Mapping[str, float]) -> dict[str, float]:
    """The weights of the signals in a constraint's head."""
    signals = constraint.guide or {str(constraint.signal): 1.0}
    if not constraint.guide and constraint.signal == "success" and "reward" not in objective:
        signals["reward"] = 1.0  # success alone is too sparse to find while energy is being saved
    return {name: -constraint.sign * weight for name, weight in signals.items()}
