"""Judge a plan on its path, the held actions and then the braking, and cut off what fails."""

import math

from safe_filters.arrays import Floats
from safe_filters.compiling import entry_point, kernel
from safe_filters.cuts import Cuts
from safe_filters.robot.bounds import check_bounds
from safe_filters.robot.braking import Brakes, append_braking
from safe_filters.robot.clearance import check_pair
from safe_filters.robot.distance import track
from safe_filters.robot.floors import NEAR, RECOVERY, Verdict, cut, floor, merge
from safe_filters.robot.margins import add_slope, clear_gradient, rate_margin
from safe_filters.robot.stepping import roll_out
from safe_filters.robot.tables import POSITION, Path, Scene, Tree, Work

WILD = 30.0  # a shortfall at which the braking path is too far off to be worth linearising
PACE_BUFFER = HOLDING_BUFFER = 0.04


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
def _check_holding(brakes: Brakes, path: Path, cuts: Cuts, plan: Floats) -> float:
    """Check that no held joint is torn loose, which the model would not predict."""
    least = math.inf
    for j in range(len(brakes.holding)):
        load = path.loads[j, -1] / brakes.holding[j]
        excess = (1 - abs(load)) / HOLDING_BUFFER - 1
        least = min(least, excess)
        if excess < NEAR:
            for c in range(len(plan)):
                path.gradient[c] = -math.copysign(1.0, load) * path.loads[j, c] / brakes.holding[j]
            cut(cuts, path, plan, HOLDING_BUFFER, excess, 1.0)
    return least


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
            verdict = merge(verdict, excess, min(margin, now), rate.name)
            if excess < worst:
                worst, at = excess, k
        if worst < NEAR:
            rate_margin(rate, tree.joints, path, at, plan, (at - 1) // substeps * width, 0)
            cut(cuts, path, plan, rate.buffer, worst, 1.0)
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
    held = merge(check_bounds(tree, scene, path, cuts, plan, end, end, -math.inf), excess, 0.0, -1)
    held = merge(held, _check_holding(brakes, path, cuts, plan), 0.0, -1)
    wild = held[0] > WILD
    last = append_braking(tree, brakes, path, end, work, wild)
    verdict = merge(check_bounds(tree, scene, path, cuts, plan, end, last, -math.inf), -held[0], 0.0, -1)
    verdict = _check_rates(tree, scene, path, cuts, plan, end, verdict)
    if not wild and len(scene.pairs):
        track(scene, path, last)
        sway = 0.0
        for j in range(count):
            sway += (brakes.levers[j] or 1.0) * path.errors[tree.engine[0].substeps, j]
        for p in range(len(scene.pairs)):
            verdict = check_pair(tree, scene, path, cuts, plan, p, last, sway, not first_check, verdict)
    if verdict[0] > 0:
        # A correction moves every joint, so the first QP gets every bound.
        check_bounds(tree, scene, path, cuts, plan, end, last, math.inf if first_check else NEAR)
    return verdict[0], verdict[1], verdict[2], last
