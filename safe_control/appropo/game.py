"""ApproPO (Miryoosefi et al. 2019): a mixture of policies whose returns lie in a convex set.

The distance from the set is the value of a game, in which one player picks a direction and an oracle
answers with the best policy in it. The paper moves the direction by online gradient descent, answers from
a cache while it can, and averages the answers. Here the game over the cache is solved exactly, so every
call of the oracle is for the one direction that the cache cannot answer, and no poor answer stays in the mix.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

from safe_control.appropo.hull import Mix, Region, best_mix
from safe_control.appropo.oracle import Oracle, Response
from safe_control.cmdp.checks import check_known
from safe_control.mixture import Mixture
from safe_filters.arrays import Floats

Target = Callable[[Mapping[str, cp.Expression]], list[cp.Constraint]]
TOLERANCE = 1e-7  # of a distance, relative to the size of the returns if that is above 1


@dataclass(frozen=True)
class Approach:
    """What `appropo` found. With a learning oracle, `values` and `distance` come from fresh episodes."""

    mixture: Mixture
    values: dict[str, Any]
    errors: dict[str, Any] | None  # standard errors of `values`, if those are estimates
    distance: float  # Euclidean, from `values` to the target set
    feasible: bool
    converged: bool  # whether the search ended by itself, and not for lack of rounds
    weights: dict[str, Any]  # the last direction; at an optimum, the objective's sign and the multipliers
    rounds: int


def appropo(
    oracle: Oracle,
    target: Target,
    *,
    maximize: str | None = None,
    minimize: str | None = None,
    rounds: int | None = None,
) -> Approach:
    """Find a mixture in the target set, the best one if a return is named, or else the nearest to the set.

    `target` maps the named returns, as cvxpy expressions, to convex constraints.
    """
    rounds = oracle.rounds if rounds is None else rounds
    if rounds < 1:
        raise ValueError(f"rounds must be at least 1, got {rounds}")
    objective = _objective(oracle, maximize, minimize)

    def region(vector: cp.Expression) -> list[cp.Constraint]:
        try:
            return list(target(oracle.split(vector)))
        except KeyError as error:
            check_known(error.args, oracle.shapes, "return", "target")
            raise

    # Trying the target on a stand-in finds its faults before any training.
    direction = best_mix([Response(None, np.zeros(len(objective)))], region).direction
    cache = [oracle.respond(objective if objective.any() else direction, None)]
    slack, failures = None, 0
    while True:
        tolerance = TOLERANCE * max(1.0, *(np.abs(response.returns).max() for response in cache))
        if slack is None:
            mix = best_mix(cache, region)
            if mix.distance <= tolerance / 4:
                slack = mix.distance + 1e-10
        if slack is not None and objective.any():
            mix = best_mix(cache, region, objective, slack)
        converged = slack is not None and not objective.any()
        if converged or len(cache) >= rounds:
            break
        # Every member ties for best in this direction, so the heaviest is the one to improve.
        response = oracle.respond(mix.direction, None if failures % 3 == 2 else cache[mix.shares.argmax()])
        best = max(mix.direction @ each.returns for each in cache)
        improved = mix.direction @ response.returns > best + tolerance / 100
        # An exact oracle's failure proves that no policy helps. A learner's second calls for a cold start.
        if converged := bool(response.errors is None and not improved):
            break
        failures = 0 if improved else failures + 1
        cache.append(response)
    if slack is not None and not objective.any():
        mix = _heaviest_that_suffice(cache, region, mix, tolerance / 4)
    return _confirm(oracle, region, cache, mix, tolerance, converged)


def _heaviest_that_suffice(cache: list[Response], region: Region, mix: Mix, within: float) -> Mix:
    """Inside the set the solver spreads weight over every policy, even poor ones that are not needed."""
    order = np.argsort(-mix.shares)
    for count in range(1, np.count_nonzero(mix.shares)):
        fewer = best_mix([cache[k] for k in order[:count]], region)
        if fewer.distance <= within:
            return mix._replace(shares=np.bincount(order[:count], fewer.shares, len(cache)).astype(float))
    return mix


def _objective(oracle: Oracle, maximize: str | None, minimize: str | None) -> Floats:
    if maximize and minimize:
        raise ValueError("give either maximize or minimize, not both")
    scalars = [name for name, shape in oracle.shapes.items() if not shape]
    check_known(filter(None, (maximize, minimize)), scalars, "return", "objective")
    signs = {maximize: 1.0, minimize: -1.0}
    return np.hstack([np.full(shape, signs.get(name, 0.0)) for name, shape in oracle.shapes.items()])


def _confirm(
    oracle: Oracle, region: Region, cache: list[Response], mix: Mix, tolerance: float, converged: bool
) -> Approach:
    mixture = Mixture([response.policy for response in cache], mix.shares, oracle.config)
    measured = oracle.measure(mixture)
    distance = best_mix([measured._replace(errors=None)], region).distance
    return Approach(
        mixture=mixture,
        values=oracle.split(measured.returns.tolist()),
        errors=None if measured.errors is None else oracle.split(measured.errors.tolist()),
        distance=distance if distance > tolerance else 0.0,
        feasible=bool(distance <= tolerance),
        converged=converged,
        weights=oracle.split(mix.direction.tolist()),
        rounds=len(cache),
    )
