"""Judge a plan on its path, the held actions and then the braking, and cut off what fails.

A margin must exceed a floor that rises along the path, so that the part of a checked path that is left one
step later passes again with room for error. Shortfalls and cuts are in units of the margin's buffer.
"""

import math

from safe_filters.arrays import Floats
from safe_filters.cuts import Cuts, add_cut
from safe_filters.robot.braking import Brakes, append_braking
from safe_filters.robot.compiling import entry_point, kernel, long_kernel
from safe_filters.robot.distance import distance, rough_distance, track
from safe_filters.robot.margins import (
    add_error_slope,
    add_point_slope,
    add_slope,
    bound_margin,
    clear_gradient,
    gap_error,
    rate_margin,
)
from safe_filters.robot.stepping import roll_out
from safe_filters.robot.tables import POSITION, Path, Scene, Tree, Work
from safe_filters.robot.vectors import ZERO, times

FIRST_FLOOR = 0.4  # buffers at the start of a path; 1 at its end
EXTRA = 0.5  # buffers that a cut asks for beyond the floor
RECOVERY = 2.0  # buffers that a path must regain of a negative margin
NEAR = 3.0  # buffers above the floor within which a passing pair gets a cut too
WILD = 30.0  # a shortfall at which the braking path is too far off to be worth linearising
NARROW = 0.5  # rad or m: a range that one correction can cross
PACE_BUFFER = 0.04

# The shortfall, the smallest margin, and the index of that margin's name.
Verdict = tuple[float, float, int]


@entry_point
def floor(buffer: float, progress: float, now: float, climb: float) -> float:
    """Return the least acceptable margin at `progress` along a path, from 0 to 1, before model error.

    A margin that is `now` below the floor must not fall, and must regain `climb` buffers by the end.
    """
    usual = buffer * (FIRST_FLOOR + (1 - FIRST_FLOOR) * progress)
    return min(usual, now + buffer * (climb * progress - 5e-3 * (1 - progress) - 5e-4))


@entry_point
def exposure(tree: Tree, time: float) -> float:
    """Return for how much of `time` a speed error moves the robot: its own period, and the next that undoes it."""
    return min(time, 2 * tree.engine[0].dt * tree.engine[0].substeps)


@kernel
def cut(cuts: Cuts, path: Path, plan: Floats, buffer: float, excess: float, progress: float) -> None:
    """Add the gradient as a cut. One that passes may not get worse; one that fails must clear its floor."""
    for c in range(len(plan)):
        path.gradient[c] /= buffer
    spare = excess - EXTRA * max(progress, 0.05)
    add_cut(cuts, path.gradient, spare if excess < 0 else max(spare, 0.0), plan)


@kernel
def _merge(verdict: Verdict, excess: float, margin: float, name: int) -> Verdict:
    shortfall = max(verdict[0], -excess) if excess == excess else math.inf
    return (shortfall, margin, name) if name >= 0 and margin < verdict[1] else (shortfall, *verdict[1:])


@long_kernel
def _check_bounds(
    tree: Tree, scene: Scene, path: Path, cuts: Cuts, plan: Floats, end: int, last: int, cut_below: float
) -> Verdict:
    """Check joint positions up to sample `last` and speeds up to `end`. Cut those below `cut_below`."""
    verdict, substeps = (0.0, math.inf, -1), tree.engine[0].substeps
    for b in range(len(scene.bounds)):
        bound = scene.bounds[b]
        speed, joint = bound.index >= len(tree.joints), bound.index % len(tree.joints)
        now = smallest = bound_margin(bound, path.states[0])
        worst, at, worst_progress = math.inf, 1, 0.0
        for k in range(1, (end if speed else last) + 1):
            margin = bound_margin(bound, path.states[k])
            progress = min(k / substeps, 1.0) if speed else (path.times[k] / path.times[last]) ** 2
            error = path.errors[min(k, substeps), joint] * (1.0 if speed else exposure(tree, path.times[k]))
            least = floor(bound.buffer, progress, now, RECOVERY) + error
            if bound.reserve and k % substeps == 0:
                least += bound.reserve
            excess = (margin - least) / bound.buffer
            smallest = min(smallest, margin)
            if not excess >= worst:
                worst, at, worst_progress = excess, k, progress
            # A long plan that is cut only at its worst sample just moves the violation to another period.
            if k % substeps == 0 and k < end and excess < min(cut_below, NEAR):
                clear_gradient(path)
                add_slope(
                    path,
                    k,
                    bound.index,
                    math.copysign(1.0, bound.low + bound.high - 2 * path.states[k, bound.index]),
                )
                cut(cuts, path, plan, bound.buffer, excess, min(k / substeps / 3, 1.0))
        verdict = _merge(verdict, worst, smallest, bound.name)
        if worst < cut_below:
            above_middle = 2 * path.states[at, bound.index] - bound.low - bound.high
            side = -1.0 if above_middle > 0 else 1.0
            narrow = speed or bound.high - bound.low < NARROW
            for other_side in range(1 + (narrow and cut_below == math.inf)):
                clear_gradient(path)
                add_slope(path, at, bound.index, -side if other_side else side)
                add_error_slope(
                    path, min(at, substeps), joint, -1.0 if speed else -exposure(tree, path.times[at])
                )
                excess = worst + abs(above_middle) / bound.buffer if other_side else worst
                cut(cuts, path, plan, bound.buffer, excess, worst_progress)
    return verdict


@kernel
def _check_pace(tree: Tree, brakes: Brakes, path: Path, cuts: Cuts, plan: Floats, end: int) -> float:
    """Check that the robot is slow enough to brake: at the end, and under position control all along."""
    count, first, pace, at = len(tree.joints), end, 0.0, end
    for j in range(count):
        if tree.joints[j].mode == POSITION:
            first = 1
    for k in range(first, end + 1):
        squares = 0.0
        for j in range(count):
            squares += (brakes.pace[j] * path.states[k, count + j]) ** 2
        if not math.sqrt(squares) <= pace:
            pace, at = math.sqrt(squares), k
    excess = (1 - pace) / PACE_BUFFER
    if excess < NEAR:
        clear_gradient(path)
        for j in range(count):
            add_slope(path, at, count + j, -(brakes.pace[j] ** 2) * path.states[at, count + j] / pace)
        cut(cuts, path, plan, PACE_BUFFER, excess, 1.0)
    return excess


@kernel
def _check_rates(
    tree: Tree, scene: Scene, path: Path, cuts: Cuts, plan: Floats, end: int, verdict: Verdict
) -> Verdict:
    substeps = tree.engine[0].substeps
    width = len(plan) * substeps // end
    for r in range(len(scene.rates)):
        rate = scene.rates[r]
        now = rate_margin(rate, tree.joints, path, 0, plan, 0, 0)[0] if rate.frame >= 0 else math.inf
        worst, at = math.inf, 1
        for k in range(1, end + 1):
            held = min(k, substeps)
            margin, error = rate_margin(rate, tree.joints, path, k, plan, (k - 1) // substeps * width, held)
            excess = (margin - error - floor(rate.buffer, held / substeps, now, RECOVERY)) / rate.buffer
            verdict = _merge(verdict, excess, min(margin, now), rate.name)
            if excess < worst:
                worst, at = excess, k
        if worst < NEAR:
            rate_margin(rate, tree.joints, path, at, plan, (at - 1) // substeps * width, 0)
            cut(cuts, path, plan, rate.buffer, worst, 1.0)
    return verdict


@kernel
def _check_pair(
    tree: Tree,
    scene: Scene,
    path: Path,
    cuts: Cuts,
    plan: Floats,
    p: int,
    last: int,
    sway: float,
    verdict: Verdict,
) -> Verdict:
    """Walk a pair of shapes along the path, skipping the stretches that they cannot close in on.

    `sway` bounds the error in the speed of any point of the robot.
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
    now, worst, worst_progress, at, witness, worst_normal = math.inf, math.inf, 0.0, 0, ZERO, normal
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
        verdict = _merge(verdict, excess, margin, pair.name)
        if step and excess < worst:
            worst, worst_progress, witness, worst_normal = excess, progress, point, normal
            at = late if later > 0.5 or early == 0 else early
        elif worst < 0:
            break  # beyond the first dip, the normal may point out of the obstacle's far side
    if worst < NEAR:
        clear_gradient(path)
        add_point_slope(tree.joints, path, at, a.frame, witness, worst_normal, 0)
        add_point_slope(tree.joints, path, at, other, witness, times(-1.0, worst_normal), 0)
        gap_error(tree, path, at, a.frame, other, witness, worst_normal, -exposure(tree, path.times[at]))
        cut(cuts, path, plan, pair.buffer, worst, worst_progress)
    return verdict


@entry_point
def check_plan(
    tree: Tree,
    scene: Scene,
    brakes: Brakes,
    path: Path,
    work: Work,
    cuts: Cuts,
    plan: Floats,
    periods: int,
    ideal: bool,
) -> tuple[float, float, int, int]:
    """Return the verdict on a plan from the path's first state, and the path's last sample."""
    count, end = len(tree.joints), periods * tree.engine[0].substeps
    first_check = cuts.count[0] == 0
    roll_out(tree, path, work, plan, periods, ideal)
    excess = _check_pace(tree, brakes, path, cuts, plan, end)
    held = _merge(_check_bounds(tree, scene, path, cuts, plan, end, end, -math.inf), excess, 0.0, -1)
    wild = held[0] > WILD
    last = append_braking(tree, brakes, path, end, work, wild)
    verdict = _merge(_check_bounds(tree, scene, path, cuts, plan, end, last, -math.inf), -held[0], 0.0, -1)
    verdict = _check_rates(tree, scene, path, cuts, plan, end, verdict)
    if not wild and len(scene.pairs):
        track(scene, path, last)
        sway = 0.0
        for j in range(count):
            sway += (brakes.levers[j] or 1.0) * path.errors[tree.engine[0].substeps, j]
        for p in range(len(scene.pairs)):
            verdict = _check_pair(tree, scene, path, cuts, plan, p, last, sway, verdict)
    if verdict[0] > 0:
        # A correction moves every joint, so the first QP gets every bound.
        _check_bounds(tree, scene, path, cuts, plan, end, last, math.inf if first_check else NEAR)
    return verdict[0], verdict[1], verdict[2], last
