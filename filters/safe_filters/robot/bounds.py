"""The check that joint positions and speeds stay within their bounds along a path."""

import math
from typing import Any

from safe_filters.arrays import Floats
from safe_filters.compiling import kernel, long_kernel
from safe_filters.cuts import Cuts
from safe_filters.robot.floors import NEAR, RECOVERY, Verdict, cut, exposure, floor, merge
from safe_filters.robot.margins import add_error_slope, add_slope, bound_margin, clear_gradient
from safe_filters.robot.tables import Path, Scene, Tree

NARROW = 0.5  # rad or m: a range that one correction can cross


@kernel
def _side(bound: Any, path: Path, k: int) -> float:
    """Return 1 if sample k is nearer to the low end, and -1 if to the high end."""
    return -1.0 if 2 * path.states[k, bound.index] > bound.low + bound.high else 1.0


@kernel
def _excess(
    tree: Tree, bound: Any, path: Path, k: int, last: int, now: float, margin: float
) -> tuple[float, float]:
    """Return by how many buffers `margin` clears its floor at sample k, and the progress along the path."""
    count, substeps = len(tree.joints), tree.engine[0].substeps
    if bound.index >= count:
        progress, error = min(k / substeps, 1.0), path.errors[min(k, substeps), bound.index - count]
    else:
        progress = (path.times[k] / path.times[last]) ** 2
        error = path.errors[min(k, substeps), bound.index] * exposure(tree, path.times[k])
    least = floor(bound.buffer, progress, now, RECOVERY) + error
    if bound.reserve and k % substeps == 0:
        least += bound.reserve
    return (margin - least) / bound.buffer, progress


@kernel
def _cut_side(
    tree: Tree, bound: Any, path: Path, cuts: Cuts, plan: Floats, k: int, last: int, side: float
) -> None:
    count, value = len(tree.joints), path.states[k, bound.index]
    margin = value - bound.low if side > 0 else bound.high - value
    excess, progress = _excess(tree, bound, path, k, last, bound_margin(bound, path.states[0]), margin)
    lead = 1.0 if bound.index >= count else exposure(tree, path.times[k])
    clear_gradient(path)
    add_slope(path, k, bound.index, side)
    add_error_slope(path, min(k, tree.engine[0].substeps), bound.index % count, -lead)
    cut(cuts, path, plan, bound.buffer, excess, progress)


@long_kernel
def check_bounds(
    tree: Tree, scene: Scene, path: Path, cuts: Cuts, plan: Floats, end: int, last: int, cut_below: float
) -> Verdict:
    """Check joint positions up to sample `last` and speeds up to `end`. Cut those below `cut_below`."""
    verdict, substeps = (0.0, math.inf, -1), tree.engine[0].substeps
    for b in range(len(scene.bounds)):
        bound = scene.bounds[b]
        speed = bound.index >= len(tree.joints)
        now = smallest = bound_margin(bound, path.states[0])
        worst, at = math.inf, 1
        for k in range(1, (end if speed else last) + 1):
            margin = bound_margin(bound, path.states[k])
            excess, smallest = _excess(tree, bound, path, k, last, now, margin)[0], min(smallest, margin)
            if not excess >= worst:
                worst, at = excess, k
            # A long plan that is cut only at its worst sample just moves the violation to another period.
            if k < end and k % substeps == 0 and excess < min(cut_below, NEAR):
                clear_gradient(path)
                add_slope(path, k, bound.index, _side(bound, path, k))
                cut(cuts, path, plan, bound.buffer, excess, min(k / substeps / 3, 1.0))
        verdict = merge(verdict, worst, smallest, bound.name)
        if worst < cut_below:
            side, present = _side(bound, path, at), _side(bound, path, 0)
            _cut_side(tree, bound, path, cuts, plan, at, last, side)
            if cut_below < math.inf:
                continue
            if speed or bound.high - bound.low < NARROW:
                _cut_side(tree, bound, path, cuts, plan, at, last, -side)
            elif now < NARROW and (at != last or side != present):
                # This plan leaves the limit that the joint is near, but a corrected one may not.
                _cut_side(tree, bound, path, cuts, plan, last, last, present)
    return verdict
