"""The convex coverage set: the fewest policies that hold an optimum for every weighting of some rewards."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
from scipy.spatial import HalfspaceIntersection

from safe_control.cmdp.checks import check_known
from safe_control.cmdp.dynamic import Planner
from safe_control.cmdp.problem import CMDP
from safe_control.cmdp.solution import Solution
from safe_control.cmdp.solving import solve
from safe_filters.arrays import Floats

MAX_REWARDS = 6
MAX_POLICIES = 5000
TOLERANCE = 1e-9  # of a value, where each reward's largest is 1


def coverage_set(cmdp: CMDP, senses: Mapping[str, float]) -> list[Solution]:
    """`senses` gives +1 to each reward to maximise and -1 to each to minimise. Other constraints still hold.

    This is optimistic linear support (Roijers et al.): the best known value is piecewise linear in the
    weights, so it is the true one as soon as no corner of it can be improved.
    """
    check_known(senses, cmdp.rewards, "reward", "frontier")
    if not 2 <= len(senses) <= MAX_REWARDS:
        raise ValueError(f"a frontier needs 2 to {MAX_REWARDS} rewards, got {list(senses)}")
    kept = {name: sides for name, sides in cmdp.constraints.items() if name not in senses}
    cmdp = replace(cmdp, maximize=None, minimize=None, constraints=kept)
    units = {name: sense / cmdp.scale(name) for name, sense in senses.items()}
    best = _optimiser(cmdp, cmdp.common_discount([*senses, *kept]))
    solutions: list[Solution] = []
    points: list[Floats] = []
    tried: set[tuple[float, ...]] = set()
    corners: Floats = np.eye(len(senses))
    while fresh := {key: each for each in corners if (key := tuple(each.round(11))) not in tried}:
        tried |= fresh.keys()
        for _, weights in sorted(fresh.items()):  # neighbours have similar policies
            reward = cmdp.weighted({name: w * units[name] for name, w in zip(senses, weights, strict=True)})
            solution = Solution(cmdp, best(reward))
            point = np.array([unit * solution.values[name] for name, unit in units.items()])
            if not points or weights @ point > (np.array(points) @ weights).max() + TOLERANCE:
                solutions.append(solution)
                points.append(point)
            if len(points) > MAX_POLICIES:
                raise ValueError(f"the coverage set has more than the limit of {MAX_POLICIES:,} policies")
        corners, needed = _envelope(np.array(points))
    return [solutions[k] for k in sorted(needed, key=lambda k: points[k].tolist())]


def _optimiser(cmdp: CMDP, discount: float) -> Callable[[Floats], Floats]:
    """The function from a reward (pairs,) to its best policy within the constraints."""
    if not cmdp.constraints and not cmdp.doomed_start:
        plan = Planner(cmdp, discount)
        return lambda reward: plan(reward)[0]
    name = "+".join(cmdp.rewards)  # longer than any name in use

    def best(reward: Floats) -> Floats:
        rewards = {**cmdp.rewards, name: reward}
        solution = solve(replace(cmdp, rewards=rewards, maximize=name, discount=discount, discounts={}))
        if not solution.feasible:
            raise ValueError(" ".join(solution.notes))
        return solution.probabilities

    return best


def _envelope(points: Floats) -> tuple[Floats, set[int]]:
    """The corner weights of max_k weights . points[k] on the simplex, and the points that shape it.

    The unknowns are all weights but the last, and a height u. Each halfspace reads row . (w, u, 1) <= 0.
    """
    count, size = points.shape
    top = points.max() + 2.0
    halfspaces = np.vstack(
        [
            np.column_stack([points[:, :-1] - points[:, -1:], -np.ones(count), points[:, -1]]),
            -np.eye(size - 1, size + 1),
            [*np.ones(size - 1), 0.0, -1.0],
            [*np.zeros(size - 1), 1.0, -top],
        ]
    )
    region = HalfspaceIntersection(halfspaces, np.append(np.full(size - 1, 1 / size), top - 1.0))
    weights = region.intersections[region.intersections[:, -1] < top - 1.0, :-1]
    corners = np.column_stack([weights, 1 - weights.sum(axis=1)]).clip(0.0, 1.0)
    return corners, {k for facet in region.dual_facets for k in facet if k < count}
