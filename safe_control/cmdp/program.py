"""The occupancy linear program, over all states or over a few while the rest follow a given policy."""

import warnings
from contextlib import suppress
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from safe_control.cmdp.evaluation import bellman_solver
from safe_control.cmdp.problem import CMDP
from safe_filters.arrays import Floats, Ints

OPTIONS = {
    "primal_feasibility_tolerance": 1e-10,
    "dual_feasibility_tolerance": 1e-10,
    "small_matrix_value": 1e-12,
    "presolve": "off",  # it fails on the tiny probabilities of distant states
}


class OccupancyProgram:
    """x >= 0 with sum_a x(s, a) = initial(s) + discount * sum_z P(s | z) x(z), and the values r . x.

    Given `free` states and a `policy` for the others, x covers only the free states' pairs, and one
    transition runs from a free state to the next free one.
    """

    def __init__(
        self, cmdp: CMDP, discount: float, free: Ints | None = None, policy: Floats | None = None
    ) -> None:
        states = np.unique(cmdp.pair_state) if free is None else free
        chosen = np.isin(cmdp.pair_state, states)
        self.pairs = np.flatnonzero(chosen & cmdp.allowed)
        # From each state: the discounted chance of each free state being next, and the rewards until then.
        arrivals = sparse.eye_array(len(cmdp.states), format="csc")[:, states]
        on_the_way: dict[str, Floats] = dict.fromkeys(cmdp.used, np.zeros(len(cmdp.states)))
        if policy is not None:
            fixed = np.where(chosen, 0.0, policy)
            solver = bellman_solver(cmdp, fixed, discount)
            arrivals = solver(arrivals.toarray())
            on_the_way = {name: solver(cmdp.state_sum(fixed * cmdp.rewards[name])) for name in cmdp.used}
        steps = discount * cmdp.transitions[self.pairs]
        self.owners = cmdp.by_state(np.ones(len(cmdp.actions)))[states][:, self.pairs]
        self.x = x = cp.Variable(len(self.pairs), nonneg=True)
        self.flow = sparse.csr_array(self.owners - (steps @ arrivals).T) @ x == cmdp.initial @ arrivals
        self.values = {
            name: (cmdp.rewards[name][self.pairs] + steps @ earned) @ x + cmdp.initial @ earned
            for name, earned in on_the_way.items()
        }


def maximise(cmdp: CMDP, values: dict[str, Any], constraints: list[Any], **options: Any) -> cp.Problem:
    """Solve for the CMDP's objective with HiGHS, whose answers are basic. The caller reads the status."""
    objective = sum(sign * values[name] for name, sign in cmdp.objective.items())
    problem = cp.Problem(cp.Maximize(objective), constraints)
    with warnings.catch_warnings(action="ignore", category=UserWarning), suppress(cp.SolverError):
        problem.solve(cp.HIGHS, **(OPTIONS | options))
    return problem
