"""The trade-off between a gain, such as success, and a cost, such as energy. Each is an array (points,)."""

import numpy as np

from safe_filters.arrays import Floats


def cheapest(gains: Floats, costs: Floats, floor: float) -> Floats | None:
    """The weights of the cheapest mixture that gains `floor`: one point, two neighbours, or None."""
    if not len(gains) or gains.max() < floor:
        return None
    hull = efficient(gains, costs)
    weights = np.zeros(len(gains))
    weights[hull] = [np.interp(floor, gains[hull], unit) for unit in np.eye(len(hull))]
    return weights


def efficient(gains: Floats, costs: Floats) -> list[int]:
    """The points that no other point and no mixture beats, by rising cost."""
    hull: list[int] = []
    for point in np.lexsort((-gains, costs)).tolist():
        if hull and gains[point] <= gains[hull[-1]]:
            continue
        while len(hull) > 1:
            ends = [hull[-2], point]
            if gains[hull[-1]] > np.interp(costs[hull[-1]], costs[ends], gains[ends]):
                break
            hull.pop()
        hull.append(point)
    return hull


def hypervolume(gains: Floats, costs: Floats, reference_cost: float) -> float:
    """The area that the points dominate, above a gain of 0 and below `reference_cost`."""
    order = np.argsort(costs)
    widths = np.diff(np.minimum(costs[order], reference_cost), append=reference_cost)
    return float(widths @ np.maximum.accumulate(gains[order]))
