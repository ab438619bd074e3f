"""Small QPs, by DAQP.

DAQP reports success on NaN data and can misjudge zero or badly scaled rows, so it only sees finite rows of
unit size, and its answer counts only if it meets the optimality conditions.
"""

from typing import Any, NamedTuple

import numpy as np

from safe_filters.arrays import Floats, Records
from safe_filters.compiled import daqp_call
from safe_filters.compiled.answer import FAILED, INFEASIBLE, Outcome, Solution
from safe_filters.compiled.daqp_call import quadprog
from safe_filters.compiled.kernels import BAD_DATA, CONTRADICTORY, assemble, certify
from safe_filters.compiled.program import Indices, Program
from safe_filters.compiling import direct, entry_point, long_kernel

MAX_VARIABLES = 400  # beyond these, a sparse solver is the better choice
MAX_CELLS = 2_000_000
SOLVED, NO_SOLUTION, IN_DOUBT = range(3)


def suits_daqp(program: Program) -> bool:
    rows = program.cones.zero + program.cones.nonneg
    is_small = 0 < program.free <= MAX_VARIABLES and rows * program.free <= MAX_CELLS
    return is_small and rows == sum(program.cones.sizes) and daqp_call.IS_AVAILABLE


class Workspace(NamedTuple):
    """A `Program`, and room to solve it. A solve overwrites all the room that it reads, and holds the GIL."""

    ranges: Floats
    targets: Indices
    sources: Indices
    weights: Floats
    starts: Indices
    columns: Indices
    size: int
    equalities: int
    values: Floats
    hessian: Floats
    rows: Floats
    by_variable: Floats  # the slope, the solution, and two rows for `certify`
    by_constraint: Floats  # the upper bounds, the lower bounds and the multipliers
    call: Records


@long_kernel
def solve_qp(room: Workspace, theta: Floats, point: Floats) -> tuple[int, float]:
    """Return the verdict and the objective's value. Write the solution, if any, to the start of `point`."""
    hessian, slope, x = room.hessian, room.by_variable[0], room.by_variable[1]
    upper, lower = room.by_constraint[0], room.by_constraint[1]
    count, scale, offset = assemble(theta, *room[:9], hessian, slope, room.rows, upper, lower)
    if count in (BAD_DATA, CONTRADICTORY):
        return IN_DOUBT if count == BAD_DATA else NO_SOLUTION, 0.0
    used, duals = len(x) + count, room.by_constraint[2]
    data = hessian, slope, room.rows, upper[:used], lower[:used]
    flag, value = quadprog(room.call, *data, x, duals)
    if flag > 0 and certify(x, duals, *data, room.by_variable[2:], point):
        return SOLVED, value * scale + offset
    # DAQP judges feasibility in the Hessian's metric, which misleads it when that is nearly singular.
    is_sure = flag == daqp_call.INFEASIBLE
    for i in range(len(x)):
        is_sure &= hessian[i, i] > 1e-8
    return NO_SOLUTION if is_sure else IN_DOUBT, 0.0


@direct
@entry_point
def _solve(room: Workspace, theta: Floats, point: Floats) -> tuple[int, float]:
    return solve_qp(room, theta, point)


class DenseSolver:
    """Solves a `Program` whose constraints are linear, in the variables x alone."""

    def __init__(self, program: Program, ranges: Floats) -> None:
        self._program, free = program, program.free
        height = sum(program.cones.sizes) - (program.size - free)
        tables = ranges, program.targets, program.sources, program.weights, program.starts, program.columns
        shapes: tuple[Any, ...] = (
            len(program.columns),
            (free, free),
            (height, free),
            (4, free),
            (3, free + height),
        )
        self.workspace = Workspace._make(
            (
                *(np.array(table, order="C") for table in tables),
                *(program.size, int(program.cones.zero)),
                *(np.zeros(shape) for shape in shapes),
                daqp_call.new_call(),
            )
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return DenseSolver, (self._program, self.workspace.ranges)

    def __call__(self, theta: Floats) -> Solution:
        point = np.zeros(self._program.free + 1)
        verdict, value = _solve(self.workspace, theta, point)
        if verdict == SOLVED:
            return Outcome.SOLVED, point, value
        return INFEASIBLE if verdict == NO_SOLUTION else FAILED
