"""Small QPs, by DAQP.

DAQP reports success on NaN data and can misjudge zero or badly scaled rows, so it only sees finite rows of
unit size, and its answer counts only if it meets the optimality conditions.
"""

import functools
from typing import Any

import daqp
import numpy as np

from safe_filters.arrays import Floats
from safe_filters.compiled.answer import FAILED, INFEASIBLE, Outcome, Solution
from safe_filters.compiled.kernels import BAD_DATA, CONTRADICTORY, assemble, certify
from safe_filters.compiled.program import Program

MAX_VARIABLES = 400  # beyond these, a sparse solver is the better choice
MAX_CELLS = 2_000_000
SOLVER_TOLERANCE = 1e-10
DAQP_INFEASIBLE = -1
SOLVED = Outcome.SOLVED


def is_small_qp(program: Program) -> bool:
    rows = program.cones.zero + program.cones.nonneg
    is_linear = rows == sum(program.cones.sizes)
    return is_linear and 0 < program.free <= MAX_VARIABLES and rows * program.free <= MAX_CELLS


class DenseSolver:
    """Solves a `Program` whose constraints are linear, in the variables x alone.

    Making arrays would take as long as solving, so a call borrows a `Workspace` and overwrites all it reads.
    """

    def __init__(self, program: Program, ranges: Floats) -> None:
        self._program, self._ranges = program, ranges
        self._idle: list[Workspace] = []  # one for each thread that has called at the same time

    def __reduce__(self) -> tuple[Any, ...]:
        return DenseSolver, (self._program, self._ranges)

    def __call__(self, theta: Floats) -> Solution:
        try:
            workspace = self._idle.pop()
        except IndexError:
            workspace = Workspace(self._program, self._ranges)
        solution = workspace.solve(theta)
        self._idle.append(workspace)
        return solution


class Workspace:
    def __init__(self, program: Program, ranges: Floats) -> None:
        free, height = program.free, sum(program.cones.sizes) - (program.size - program.free)
        hessian, slope, rows = np.zeros((free, free)), np.zeros(free), np.zeros((height, free))
        upper, lower = np.zeros((2, free + height))
        self._arguments = (
            *(ranges, program.targets, program.sources, program.weights, program.starts, program.columns),
            *(program.size, program.cones.zero, np.zeros(len(program.columns))),
            *(hessian, slope, rows, upper, lower),
        )
        self._first_rows = functools.cache(
            lambda count: (hessian, slope, rows[:count], upper[: free + count], lower[: free + count])
        )
        self._point, self._sums = np.zeros(free + 1), np.zeros((2, free))

    def solve(self, theta: Floats) -> Solution:
        count, scale, offset = assemble(theta, *self._arguments)
        if count == BAD_DATA:
            return FAILED
        if count == CONTRADICTORY:
            return INFEASIBLE
        hessian, slope, rows, upper, lower = self._first_rows(count)
        x, value, flag, info = daqp.solve(hessian, slope, rows, upper, lower, primal_tol=SOLVER_TOLERANCE)
        if flag > 0 and certify(x, info["lam"], hessian, slope, rows, upper, lower, self._sums, self._point):
            return SOLVED, self._point.copy(), value * scale + offset
        # DAQP judges feasibility in the Hessian's metric, which misleads it when that is nearly singular.
        is_sure = flag == DAQP_INFEASIBLE and hessian.diagonal().min() > 1e-8
        return INFEASIBLE if is_sure else FAILED
