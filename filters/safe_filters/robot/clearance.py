"""The check that two shapes stay apart along a path."""

import math

from safe_filters.arrays import Floats
from safe_filters.compiling import kernel
from safe_filters.cuts import Cuts
from safe_filters.robot.distance import distance, rough_distance
from safe_filters.robot.floors import NEAR, RECOVERY, Verdict, cut, exposure, floor, merge
from safe_filters.robot.margins import (
    add_point_slope,
    clear_gradient,
    gap_error,
)
from safe_filters.robot.tables import Path, Scene, Tree
from safe_filters.robot.vectors import ZERO, times

# Distances are curved, so a cut wins back only part of a shortfall. It asks for this share more, up to a buffer.
OVERSHOOT = 0.5


@kernel
def check_pair(
    tree: Tree,
    scene: Scene,
    path: Path,
    cuts: Cuts,
    plan: Floats,
    p: int,
    last: int,
    sway: float,
    is_retry: bool,
    verdict: Verdict,
) -> Verdict:
    """Walk a pair of shapes along the path, skipping the stretches that they cannot close in on.

    `sway` bounds the error in the speed of any point of the robot. With `is_retry`, the plan is a correction.
    """
    pair, duration = scene.pairs[p], path.times[last]
    a, b = scene.shapes[pair.a], scene.shapes[pair.b]
    wobble, other = path.poses[0, b.frame].wobble, b.frame * b.on_robot
    enough = max(verdict[1], (1 + NEAR) * pair.buffer + sway * exposure(tree, duration) + wobble * duration)
    first, second, middle = path.tracks[:, pair.a], path.tracks[:, pair.b], last // 2 + 1
    whole, half = first[last].travel + second[last].travel, first[middle].travel + second[middle].travel
    if rough_distance(scene, path, pair, middle)[0] - max(half, whole - half) > enough:
        return verdict
    clear, normal = rough_distance(scene, path, pair, 0)
    now, worst, worst_progress, at, witness, worst_normal = math.inf, math.inf, 0.0, 0.0, ZERO, normal
    for step in range(last + 2):
        # The first sample alone, then each stretch between two samples, then the last sample alone.
        early, late = max(step - 1, 0), min(step, last)
        before, travel = first[early].travel + second[early].travel, first[late].travel + second[late].travel
        if clear - travel > enough:  # `clear` is a known distance, plus the travel up to where it was found
            continue
        rough, direction = rough_distance(scene, path, pair, late)
        if (rough + max(clear - before, rough - travel + before) - travel + before) / 2 > enough:
            clear, normal = max(clear, rough + travel), direction
            continue
        margin, normal, point, later = distance(scene, path, pair, early, late, normal, enough)
        clear = margin + travel
        if margin > enough:
            continue
        if step == 0:
            now = margin
        time = path.times[early] + later * (path.times[late] - path.times[early])
        progress = (time / duration) ** 2
        error = exposure(tree, time) * gap_error(tree, path, late, a.frame, other, point, normal, 0.0)
        least = floor(pair.buffer, progress, now, RECOVERY if now < 0 else 0.0) + error + wobble * time
        excess = (margin - least) / pair.buffer
        verdict = merge(verdict, excess, margin, pair.name)
        if step and excess < worst:
            worst, worst_progress, witness, worst_normal = excess, progress, point, normal
            at = min(max(early + later, 1.0), late)  # the first sample has no slope
        elif worst < 0:
            break  # beyond the first dip, the normal may point out of the obstacle's far side
    if worst < NEAR:
        clear_gradient(path)
        for k in range(int(at), math.ceil(at) + 1):
            share = times(1 - abs(k - at), worst_normal)
            add_point_slope(tree.joints, path, k, a.frame, witness, share, 0)
            add_point_slope(tree.joints, path, k, other, witness, times(-1.0, share), 0)
            gap_error(tree, path, k, a.frame, other, witness, share, -exposure(tree, path.times[k]))
        if is_retry and worst < 0:
            worst -= min(-OVERSHOOT * worst, 1.0)
        cut(cuts, path, plan, pair.buffer, worst, worst_progress)
    return verdict
