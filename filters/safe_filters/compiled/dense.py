"""Small QPs, by DAQP.

DAQP reports success on NaN data and can misjudge zero or badly scaled rows, so it only sees finite rows of
unit size, and its answer counts only if it meets the optimality conditions.
"""

import daqp
import numpy as np
from numba import njit

from safe_filters.arrays import Floats
from safe_filters.compiled.answer import FAILED, INFEASIBLE, Outcome, Solution
from safe_filters.compiled.program import Indices, Program

MAX_VARIABLES = 400  # beyond these, a sparse solver is the better choice
MAX_CELLS = 2_000_000
SOLVER_TOLERANCE = 1e-10
TOLERANCE = 1e-8
READY, CONTRADICTORY, BAD_DATA = range(3)
DAQP_INFEASIBLE = -1
SOLVED = Outcome.SOLVED


def is_small_qp(program: Program) -> bool:
    rows = program.cones.zero + program.cones.nonneg
    is_linear = rows == sum(program.cones.sizes)
    return is_linear and 0 < program.free <= MAX_VARIABLES and rows * program.free <= MAX_CELLS


class DenseSolver:
    """Solves a `Program` whose constraints are linear, in the variables x alone."""

    def __init__(self, program: Program, ranges: Floats) -> None:
        terms = (program.targets, program.sources, program.weights)
        sizes = (program.size, program.free, program.cones.zero)
        self._constants = (ranges, *terms, program.starts, program.columns, *sizes)

    def __call__(self, theta: Floats) -> Solution:
        state, scale, offset, hessian, slope, rows, upper, lower = _assemble(theta, *self._constants)
        if state != READY:
            return INFEASIBLE if state == CONTRADICTORY else FAILED
        x, value, flag, info = daqp.solve(hessian, slope, rows, upper, lower, primal_tol=SOLVER_TOLERANCE)
        if flag > 0:
            point = _certify(x, info["lam"], hessian, slope, rows, upper, lower)
            if len(point):
                return SOLVED, point, value * scale + offset
        # DAQP judges feasibility in the Hessian's metric, which misleads it when that is nearly singular.
        is_sure = flag == DAQP_INFEASIBLE and hessian.diagonal().min() > 1e-8
        return INFEASIBLE if is_sure else FAILED


@njit(cache=True, error_model="numpy")
def _assemble(
    theta: Floats,
    ranges: Floats,
    targets: Indices,
    sources: Indices,
    weights: Floats,
    starts: Indices,
    columns: Indices,
    size: int,
    free: int,
    equalities: int,
) -> tuple[int, float, float, Floats, Floats, Floats, Floats, Floats]:
    """Build: minimise scale * (x'Hx / 2 + f'x) + offset, with lower <= (x, rows @ x) <= upper."""
    inside = 0
    for i in range(len(theta)):
        inside += (ranges[0, i] <= theta[i]) & (theta[i] <= ranges[1, i])
    state = READY if inside == len(theta) else BAD_DATA
    values = np.zeros(len(columns))
    for k in range(len(weights)):
        values[targets[k]] += weights[k] * theta[sources[k]]

    # The objective, with Bx + c in place of t.
    hessian, slope, offset = np.zeros((free, free)), np.zeros(free), 0.0
    defining = size + 1 - free  # t = z[i] is defined in row i + defining
    for i in range(size + 1):
        for k in range(starts[i], starts[i + 1]):
            j = columns[k]
            if i == size:
                offset += values[k]
            elif i < free and j == size:
                slope[i] += values[k]
            elif i < free:
                hessian[i, j] += values[k]
            elif j < size:
                for left in range(starts[i + defining], starts[i + defining + 1]):
                    for right in range(starts[j + defining], starts[j + defining + 1]):
                        a, b, product = (
                            columns[left],
                            columns[right],
                            values[left] * values[k] * values[right],
                        )
                        if a < free and b < free:
                            hessian[a, b] += product
                        elif a < free and b == size:
                            slope[a] += product
                        elif a == size and b == size:
                            offset += product / 2
    curvature, steepness = 0.0, 0.0
    for i in range(free):
        curvature, steepness = max(curvature, hessian[i, i]), max(steepness, abs(slope[i]))
    scale = curvature if curvature > 0 else steepness if steepness > 0 else 1.0
    for i in range(free):
        slope[i] /= scale
        for j in range(free):
            hessian[i, j] *= 1 / scale

    first, last = 2 * size + 1 - free, len(starts) - 1
    rows = np.zeros((last - first, free))
    upper, lower = np.zeros(free + last - first), np.zeros(free + last - first)
    for i in range(free):
        upper[i], lower[i] = np.inf, -np.inf
    count = 0
    for i in range(first, last):
        start, end = starts[i], np.uint32(starts[i + 1] - 1)
        constant, largest, nonzeros = values[end], 0.0, 0
        for k in range(start, end):
            largest = abs(values[k]) if abs(values[k]) > largest else largest
            nonzeros += values[k] != 0
        is_equality = i <= size + equalities
        if constant != constant:
            state = BAD_DATA
        elif largest < 1e-300 or abs(constant) == np.inf:
            if state == READY and (constant < 0 or (is_equality and constant > 0)):
                state = CONTRADICTORY
        elif nonzeros == 1:
            for k in range(start, end):
                if values[k] > 0 or (is_equality and values[k] < 0):
                    lower[columns[k]] = max(lower[columns[k]], -constant / values[k])
                if values[k] < 0 or (is_equality and values[k] > 0):
                    upper[columns[k]] = min(upper[columns[k]], -constant / values[k])
        else:
            shrink = 1 / largest
            for k in range(start, end):
                rows[count, columns[k]] = values[k] * shrink
            lower[free + count] = -constant * shrink
            upper[free + count] = -constant * shrink if is_equality else np.inf
            count += 1
    return state, scale, offset, hessian, slope, rows[:count], upper[: free + count], lower[: free + count]


@njit(cache=True, error_model="numpy")
def _certify(
    x: Floats, duals: Floats, hessian: Floats, slope: Floats, rows: Floats, upper: Floats, lower: Floats
) -> Floats:
    """Return the point, exactly within its simple bounds, or an empty array if x fails the KKT conditions."""
    free = len(x)
    point = np.zeros(free + 1)
    gradient, magnitude = np.zeros(free), np.zeros(free)
    is_optimal = True
    for i in range(len(upper)):
        level, span = 0.0, 1.0
        if i < free:
            level, span = x[i], 1 + abs(x[i])
            point[i] = min(max(x[i], lower[i]), upper[i])
            gradient[i], magnitude[i] = slope[i] + duals[i], abs(slope[i]) + abs(duals[i])
            for j in range(free):
                gradient[i] += hessian[i, j] * x[j]
                magnitude[i] += abs(hessian[i, j]) * (1 + abs(x[j]))
        else:
            for j in range(free):
                level += rows[i - free, j] * x[j]
                span += abs(rows[i - free, j] * x[j])
            if duals[i] != 0:
                for j in range(free):
                    gradient[j] += duals[i] * rows[i - free, j]
                    magnitude[j] += abs(duals[i] * rows[i - free, j])
        # A row with a multiplier must sit on the bound that the multiplier's sign names.
        least = upper[i] if duals[i] > 0 else lower[i]
        most = lower[i] if duals[i] < 0 else upper[i]
        is_optimal &= least - TOLERANCE * span <= level <= most + TOLERANCE * span
    for i in range(free):
        is_optimal &= abs(gradient[i]) <= TOLERANCE * magnitude[i] + 1e-14
    return point if is_optimal else point[:0]
