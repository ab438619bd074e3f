"""The compiled loops on either side of DAQP. They allocate nothing.

The QP is: minimise scale * (x' hessian x / 2 + slope' x) + offset, with lower <= (x, rows @ x) <= upper.
"""

import numpy as np

from safe_filters.arrays import Floats
from safe_filters.compiled.program import Indices
from safe_filters.compiling import kernel

TOLERANCE = 1e-8
BAD_DATA, CONTRADICTORY = -1, -2


@kernel
def assemble(
    theta: Floats,
    ranges: Floats,
    targets: Indices,
    sources: Indices,
    weights: Floats,
    starts: Indices,
    columns: Indices,
    size: int,
    equalities: int,
    values: Floats,
    hessian: Floats,
    slope: Floats,
    rows: Floats,
    upper: Floats,
    lower: Floats,
) -> tuple[int, float, float]:
    """Fill in the QP of a `Program`. Return how many rows it uses (or a verdict), its scale and offset."""
    inside = 0
    for i in range(len(theta)):
        inside += (ranges[0, i] <= theta[i]) & (theta[i] <= ranges[1, i])
    if inside < len(theta):
        return BAD_DATA, 1.0, 0.0
    for k in range(len(values)):
        values[k] = 0.0
    for k in range(len(weights)):
        values[targets[k]] += weights[k] * theta[sources[k]]
    offset = _fill_objective(starts, columns, values, size, hessian, slope)
    count = _fill_constraints(starts, columns, values, size, equalities, rows, upper, lower)
    return count, _normalise(hessian, slope), offset


@kernel
def _fill_objective(
    starts: Indices, columns: Indices, values: Floats, size: int, hessian: Floats, slope: Floats
) -> float:
    """Put Bx + c in place of t, and return the constant term."""
    free, offset = len(slope), 0.0
    for i in range(free):
        slope[i] = 0.0
        for j in range(free):
            hessian[i, j] = 0.0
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
                        a, b = columns[left], columns[right]
                        product = values[left] * values[k] * values[right]
                        if a < free and b < free:
                            hessian[a, b] += product
                        elif a < free and b == size:
                            slope[a] += product
                        elif a == size and b == size:
                            offset += product / 2
    return offset


@kernel
def _normalise(hessian: Floats, slope: Floats) -> float:
    curvature, steepness = 0.0, 0.0
    for i in range(len(slope)):
        curvature, steepness = max(curvature, hessian[i, i]), max(steepness, abs(slope[i]))
    scale = curvature if curvature > 0 else steepness if steepness > 0 else 1.0
    for i in range(len(slope)):
        slope[i] /= scale
        for j in range(len(slope)):
            hessian[i, j] *= 1 / scale
    return scale


@kernel
def _fill_constraints(
    starts: Indices,
    columns: Indices,
    values: Floats,
    size: int,
    equalities: int,
    rows: Floats,
    upper: Floats,
    lower: Floats,
) -> int:
    """Drop the rows that say nothing, make bounds of those with one variable, and scale the rest."""
    free, count = rows.shape[1], 0
    for i in range(free):
        upper[i], lower[i] = np.inf, -np.inf
    for i in range(2 * size + 1 - free, len(starts) - 1):
        start, end = starts[i], np.uint32(starts[i + 1] - 1)
        constant, largest, nonzeros = values[end], 0.0, 0
        for k in range(start, end):
            largest = abs(values[k]) if abs(values[k]) > largest else largest
            nonzeros += values[k] != 0
        is_equality = i <= size + equalities
        if constant != constant:
            return BAD_DATA
        if largest < 1e-300 or abs(constant) == np.inf:
            if constant < 0 or (is_equality and constant > 0):
                return CONTRADICTORY
        elif nonzeros == 1:
            for k in range(start, end):
                if values[k] > 0 or (is_equality and values[k] < 0):
                    lower[columns[k]] = max(lower[columns[k]], -constant / values[k])
                if values[k] < 0 or (is_equality and values[k] > 0):
                    upper[columns[k]] = min(upper[columns[k]], -constant / values[k])
        else:
            shrink = 1 / largest
            if end - start < free:
                for j in range(free):
                    rows[count, j] = 0.0
            for k in range(start, end):
                rows[count, columns[k]] = values[k] * shrink
            lower[free + count] = -constant * shrink
            upper[free + count] = -constant * shrink if is_equality else np.inf
            count += 1
    return count


@kernel
def certify(
    x: Floats,
    duals: Floats,
    hessian: Floats,
    slope: Floats,
    rows: Floats,
    upper: Floats,
    lower: Floats,
    sums: Floats,
    point: Floats,
) -> bool:
    """Whether x meets the KKT conditions. It is copied to `point`, exactly within its simple bounds.

    `sums`, shape (2, len(x)), is room for the Lagrangian's gradient and for the size of its terms.
    """
    free, is_optimal = len(x), True
    for i in range(len(upper)):
        level, span = 0.0, 1.0
        if i < free:
            level, span = x[i], 1 + abs(x[i])
            point[i] = min(max(x[i], lower[i]), upper[i])
            gradient, magnitude = slope[i] + duals[i], abs(slope[i]) + abs(duals[i])
            for j in range(free):
                gradient += hessian[i, j] * x[j]
                magnitude += abs(hessian[i, j]) * (1 + abs(x[j]))
            sums[0, i], sums[1, i] = gradient, magnitude
        else:
            for j in range(free):
                level += rows[i - free, j] * x[j]
            if duals[i] == 0 and lower[i] <= level <= upper[i]:
                continue
            for j in range(free):
                span += abs(rows[i - free, j] * x[j])
                sums[0, j] += duals[i] * rows[i - free, j]
                sums[1, j] += abs(duals[i] * rows[i - free, j])
        # A row with a multiplier must sit on the bound that the multiplier's sign names.
        least = upper[i] if duals[i] > 0 else lower[i]
        most = lower[i] if duals[i] < 0 else upper[i]
        is_optimal &= least - TOLERANCE * span <= level <= most + TOLERANCE * span
    for i in range(free):
        is_optimal &= abs(sums[0, i]) <= TOLERANCE * sums[1, i] + 1e-14 < np.inf
    return is_optimal
