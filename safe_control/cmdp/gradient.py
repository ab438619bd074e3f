"""Primal-dual natural policy gradient with exact gradients, and the trainers' multiplier rules."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from safe_control.cmdp.dynamic import Planner
from safe_control.cmdp.evaluation import bellman_solver, normalise
from safe_control.cmdp.problem import CMDP
from safe_control.cmdp.solution import Solution, in_own_units
from safe_control.multipliers import Rule, make_rule
from safe_filters.arrays import Floats

# These hold where each reward's range over all policies is 1.
MARGIN = 1e-5  # aiming this far inside a limit lets the last iterate meet it outright
GAP = 1e-4  # the proven share of the objective that may be left
LOOP_GAIN = 0.5  # the most that one step moves an excess, for a unit error in a multiplier
LOWEST_LOGIT = -25.0  # from here, an action that was ruled out can come back


class Iterate(NamedTuple):
    policy: Floats
    visits: Floats
    prices: Floats
    weight: float  # how much the rule heeded this iterate, and so its share in an average


def solve_gradient(
    cmdp: CMDP,
    rule: str = "pid",
    gains: Mapping[str, float] | None = None,
    iterations: int = 5000,
    average: bool = False,
) -> Solution:
    """The last iterate, or with `average` the policy that has the iterates' weighted mean occupancy.

    Without averaging, it stops early at a feasible iterate that duality proves to be nearly optimal.
    """
    if iterations < 1:
        raise ValueError(f"iterations must be at least 1, got {iterations}")
    unit, discount = cmdp.normalised(), cmdp.common_discount()
    multipliers = make_rule(rule, len(unit.limits), **{"ceiling": 1e4, **(gains or {})})
    # Column 0 is the objective, and the others are costs.
    columns = [
        unit.weighted(unit.objective),
        *(each.sign * unit.rewards[each.reward] for each in unit.limits),
    ]
    ranges = np.array([_best(unit, reward, discount) + _best(unit, -reward, discount) for reward in columns])
    ranges[ranges < 1e-9] = 1.0
    rewards = np.column_stack(columns) / ranges
    bounds = np.array([each.sign * each.threshold for each in unit.limits]) / ranges[1:]
    aims = bounds - MARGIN * np.array([len(unit.constraints[each.reward]) == 1 for each in unit.limits])

    def is_optimal(iterate: Iterate) -> bool:
        objective, *costs = iterate.visits @ rewards
        if (costs > bounds + 1e-10).any():
            return False
        dual = _best(unit, rewards @ np.append(1.0, -iterate.prices), discount) + iterate.prices @ bounds
        return dual - objective <= GAP * np.clip(abs(objective), 0.01, 1.0)

    values, prices, total, proven = [], [], np.zeros(len(unit.actions)), False
    for last in islice(_ascend(unit, rewards, aims, discount, multipliers), iterations):
        total += last.weight * last.visits
        values.append([last.visits @ cmdp.rewards[name] for name in cmdp.used])
        prices.append(last.prices * ranges[0] / ranges[1:])
        if proven := bool(not average and len(values) % 10 == 0 and is_optimal(last)):
            break
    named = [in_own_units(cmdp, each) for each in prices]
    solution = Solution(
        cmdp,
        normalise(unit, total) if average else last.policy,
        in_own_units(cmdp, np.mean(prices, axis=0)) if average else named[-1],
        details={"iterations": len(values), "proven": proven},
        iterates={
            "values": dict(zip(cmdp.used, np.transpose(values), strict=True)),
            "multipliers": {name: np.array([each[name] for each in named]) for name in cmdp.constraints},
        },
    )
    notes = [f"The policy breaks {each} by {each.excess(solution.values):.3g}." for each in solution.broken]
    if not proven:
        notes.append(f"After {iterations} iterations it is not proven optimal; lp gives the exact answer.")
    return replace(solution, notes=notes)


def _ascend(cmdp: CMDP, rewards: Floats, aims: Floats, discount: float, rule: Rule) -> Iterator[Iterate]:
    """Raise softmax logits along the Lagrangian's advantages, with steps that need no tuning."""
    logits = np.zeros(len(cmdp.actions))
    curvature, typical_price, breached = 0.0, 1.0, np.zeros(len(aims))
    while True:
        policy = normalise(cmdp, np.exp(logits))
        solver = bellman_solver(cmdp, policy, discount)
        visits = solver(cmdp.initial, "T")[cmdp.pair_state] * policy
        # The rule's gains are fixed, so the excess is magnified for large multipliers and a lasting breach.
        excess = visits @ rewards[:, 1:] - aims
        breached = np.where(excess > MARGIN, breached + 1, 0.9 * breached)
        sensitivity = 2 * (typical_price + 0.01) * (1 + min(breached.max(initial=0.0) / 100, 5.0))
        prices = rule.update(sensitivity * excess)
        typical_price += 0.01 * (prices.max(initial=0.0) - typical_price)
        yield Iterate(policy, visits, prices, sensitivity)

        values = solver(cmdp.by_state(policy) @ rewards)
        advantages = rewards + discount * (cmdp.transitions @ values) - values[cmdp.pair_state]
        boost = np.exp(-logits / 2)  # a rare action changes little, so its logit may move faster
        # The active costs' Fisher matrix says how far a step moves them, and so how long a step is stable.
        active = advantages[:, 1:][:, prices > 0]
        fisher = np.linalg.eigvalsh(active.T @ ((visits * boost)[:, None] * active)).max(initial=1e-9)
        curvature = max(0.9 * curvature, sensitivity * fisher)
        step = (LOOP_GAIN / curvature * boost * (advantages @ np.append(1.0, -prices))).clip(-1.0, 1.0)
        logits = np.where(cmdp.allowed, logits + step, -np.inf)
        logits = np.maximum(logits - cmdp.state_max(logits), LOWEST_LOGIT)


def _best(cmdp: CMDP, reward: Floats, discount: float) -> float:
    return float(Planner(cmdp, discount)(reward)[1] @ reward)
