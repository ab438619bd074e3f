"""A CMDP solved as a mixture of deterministic policies, and the diagnosis of one that cannot be solved."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from safe_control.appropo import Approach, ExactOracle, appropo
from safe_control.cmdp.evaluation import normalise, occupancy
from safe_control.cmdp.problem import CMDP, Limit, as_constraints
from safe_control.cmdp.solution import Solution, in_own_units


def solve_appropo(cmdp: CMDP) -> Solution:
    """ApproPO with the exact oracle. The policy is the stationary one that equals the mixture."""
    solution = best_mixture(cmdp)
    if solution.feasible:
        return solution
    distance = _approach(cmdp, cmdp.limits).distance
    note = f"The nearest values that any policy reaches are {distance:.6g} away from the constraints."
    return replace(solution, details=solution.details | {"distance": distance}, notes=[*solution.notes, note])


def best_mixture(cmdp: CMDP) -> Solution:
    """The optimum; or, if there is none, the constraints that conflict and the nearest thresholds."""
    unit = cmdp.normalised()
    found = _approach(unit, unit.limits, optimise=True)
    policy = normalise(cmdp, occupancy(cmdp, found.mixture, cmdp.common_discount()))
    notes = [] if found.converged else [f"The search stopped after {found.rounds} rounds, short of its end."]
    solution = Solution(cmdp, policy, notes=notes, mixture=found.mixture)
    if not solution.feasible and found.converged and not found.feasible:
        return _diagnose(solution, unit)
    if not solution.feasible:
        broken = ", ".join(f"{each} by {each.excess(solution.values):.3g}" for each in solution.broken)
        return replace(
            solution, notes=[*notes, f"The policy breaks {broken}, and none is proven to do better."]
        )
    weights = {name: weight - cmdp.objective.get(name, 0.0) for name, weight in found.weights.items()}
    prices = np.array([max(0.0, -limit.sign * weights[limit.reward]) for limit in cmdp.limits])
    return replace(solution, multipliers=in_own_units(cmdp, prices * (prices > 1e-8) * bool(cmdp.objective)))


def _approach(cmdp: CMDP, limits: Sequence[Limit], *, optimise: bool = False) -> Approach:
    return appropo(
        ExactOracle(cmdp, cmdp.used),
        lambda values: [limit.excess(values) <= 0 for limit in limits],
        maximize=cmdp.maximize if optimise else None,
        minimize=cmdp.minimize if optimise else None,
    )


def _diagnose(nearest: Solution, unit: CMDP) -> Solution:
    """Drop each limit that the conflict survives without. What remains is irreducible."""
    cmdp = nearest.cmdp
    conflict = dict(zip(cmdp.limits, unit.limits, strict=True))
    for limit in cmdp.limits:
        others = {kept: scaled for kept, scaled in conflict.items() if kept != limit}
        if others and not _approach(unit, list(others.values())).feasible:
            conflict = others
    relaxed = [
        limit._replace(threshold=nearest.values[limit.reward]) if limit in nearest.broken else limit
        for limit in cmdp.limits
    ]
    return replace(
        nearest,
        details={
            "conflict": list(dict.fromkeys(limit.reward for limit in conflict)),
            "nearest": as_constraints(relaxed),
        },
        notes=[
            *nearest.notes,
            f"No policy meets {' together with '.join(map(str, conflict))}.",
            f"The nearest thresholds that can be met are {', '.join(map(str, relaxed))}.",
        ],
    )
