"""The optimal policy of a CMDP, as a basic solution of the occupancy linear program."""

from dataclasses import replace

import cvxpy as cp
import numpy as np

from safe_control.cmdp.approach import best_mixture
from safe_control.cmdp.evaluation import evaluate, normalise
from safe_control.cmdp.problem import CMDP
from safe_control.cmdp.program import OccupancyProgram, maximise
from safe_control.cmdp.solution import Solution, in_own_units
from safe_filters.arrays import Floats

WHOLE_STATES = 500  # above this, the simplex method on the whole program is the slower way
BATCH = 100  # states that one smaller program frees


def solve_lp(cmdp: CMDP) -> Solution:
    """With n constraints, the policy randomises in at most n states.

    A large program is decomposed (Dantzig and Wolfe): dynamic programming gives the optimal mixture of
    deterministic policies, and the program over the states where they disagree makes it basic.
    """
    unit, discount = cmdp.normalised(), cmdp.common_discount()
    if len(cmdp.states) <= WHOLE_STATES:
        program = OccupancyProgram(unit, discount)
        limits = [limit.excess(program.values) <= 0 for limit in unit.limits]
        if maximise(unit, program.values, [program.flow, *limits]).status == cp.OPTIMAL:
            policy = _read(cmdp, program, np.zeros(len(cmdp.actions)))
            whole = Solution(cmdp, policy, in_own_units(cmdp, np.array([row.dual_value for row in limits])))
            if whole.feasible:
                return whole
    solution = replace(best_mixture(cmdp), mixture=None)
    if not solution.feasible:
        return solution
    basic = replace(solution, probabilities=_make_basic(unit, discount, solution.probabilities))
    return basic if basic.feasible else solution


def _make_basic(cmdp: CMDP, discount: float, policy: Floats) -> Floats:
    """Solve for the randomising states a batch at a time. Each batch leaves at most n of them."""
    while True:
        random = np.flatnonzero(cmdp.state_sum(policy > 0) > 1)
        free = random[: BATCH + len(cmdp.limits)]
        if not len(free):
            return policy
        program, now = OccupancyProgram(cmdp, discount, free, policy), evaluate(cmdp, policy)
        # The mixture may exceed a limit by rounding, which these states alone need not be able to undo.
        limits = [limit.excess(program.values) <= max(0.0, limit.excess(now)) for limit in cmdp.limits]
        if maximise(cmdp, program.values, [program.flow, *limits]).status != cp.OPTIMAL:
            return policy
        policy = _read(cmdp, program, policy)
        if len(free) == len(random):
            return policy


def _read(cmdp: CMDP, program: OccupancyProgram, policy: Floats) -> Floats:
    weights = policy.copy()
    weights[program.pairs] = program.x.value
    return normalise(cmdp, weights)
