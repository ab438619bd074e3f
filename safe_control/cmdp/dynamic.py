"""Dynamic programming for one reward at a time."""

import numpy as np

from safe_control.cmdp.evaluation import bellman_solver, greedy
from safe_control.cmdp.problem import CMDP
from safe_filters.arrays import Floats

# Between two exact evaluations: at most so many improvements, each followed by so many cheap sweeps.
IMPROVEMENTS, SWEEPS = 30, 60


class Planner:
    """Policy iteration. Each reward starts from the last one's answer, whose factorisation is kept."""

    def __init__(self, cmdp: CMDP, discount: float) -> None:
        self._cmdp, self._discount = cmdp, discount
        self._acting = np.flatnonzero(np.diff(cmdp.first_pair))
        self._adopt(greedy(cmdp, np.zeros(len(cmdp.actions))))

    def _adopt(self, policy: Floats) -> None:
        self._policy, self._solver = policy, bellman_solver(self._cmdp, policy, self._discount)

    def __call__(self, reward: Floats) -> tuple[Floats, Floats]:
        """The deterministic policy that maximises a reward (pairs,), and its occupancy.

        Where actions tie, it keeps those of the last answer.
        """
        cmdp, reward = self._cmdp, np.where(self._cmdp.allowed, reward, -np.inf)
        while True:
            values = self._solver(cmdp.state_sum(np.where(self._policy > 0, reward, 0.0)))
            improved = self._improve(reward, values)
            if (improved == self._policy).all():
                return self._policy, self._solver(cmdp.initial, "T")[cmdp.pair_state] * self._policy
            self._adopt(improved)

    def _improve(self, reward: Floats, values: Floats) -> Floats:
        """Modified policy iteration, from the present policy's exact values."""
        cmdp, policy, rounding = self._cmdp, self._policy, 2e-12 * np.abs(values).max()
        for _ in range(IMPROVEMENTS):
            scores = reward + self._discount * (cmdp.transitions @ values)
            before, policy = policy, greedy(cmdp, scores + rounding * policy)
            if (policy == before).all():
                break
            taken = np.flatnonzero(policy)
            earned, onward = reward[taken], self._discount * cmdp.transitions[taken]
            for _ in range(SWEEPS):
                values[self._acting] = earned + onward @ values
        return policy
