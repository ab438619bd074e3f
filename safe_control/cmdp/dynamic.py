"""Dynamic programming for one reward."""

import numpy as np

from safe_control.cmdp.evaluation import bellman_solver, greedy
from safe_control.cmdp.problem import CMDP
from safe_filters.arrays import Floats

SWEEPS = 30  # of value iteration after each factorisation, which costs about as much


def optimal_policy(
    cmdp: CMDP, reward: Floats, discount: float, start: Floats | None = None
) -> tuple[Floats, Floats]:
    """The deterministic policy that maximises one reward (pairs,), by policy iteration, and its occupancy.

    Where actions tie, it keeps those of the deterministic policy `start`.
    """
    policy = greedy(cmdp, reward) if start is None else start
    reward = np.where(cmdp.allowed, reward, -np.inf)
    acting = np.flatnonzero(np.diff(cmdp.first_pair))
    while True:
        solver = bellman_solver(cmdp, policy, discount)
        values = solver(cmdp.state_sum(np.where(policy > 0, reward, 0.0)))
        rounding = 1e-12 * np.abs(values).max()
        scores = reward + discount * (cmdp.transitions @ values)
        if (scores <= values[cmdp.pair_state] + 2 * rounding).all():
            break
        for _ in range(SWEEPS):
            values[acting] = np.maximum.reduceat(scores, cmdp.first_pair[acting])
            scores = reward + discount * (cmdp.transitions @ values)
        improved = greedy(cmdp, scores + rounding * policy)
        if (improved == policy).all():
            break
        policy = improved
    return policy, solver(cmdp.initial, "T")[cmdp.pair_state] * policy
