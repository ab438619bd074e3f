"""The backup manoeuvre: all joints slow down together, along a straight line in joint space.

From (q, v) the robot stops at q + tau v, with tau = shortest + CAUTION ||M v / spare||, where `spare` is the
torque that gravity and pushes leave. Holding that point still takes a deceleration of at most
v / (2 CAUTION ||M v / spare||), which uses the share 1 / (2 CAUTION) of the spare torque.
"""

import math
from typing import NamedTuple

from safe_filters.arrays import Floats
from safe_filters.compiling import kernel
from safe_filters.robot.margins import add_slope, clear_gradient
from safe_filters.robot.mechanics import equations, place
from safe_filters.robot.tables import MOMENTUM, SLOPE, TORQUE, Path, Tree, Work

CAUTION = 0.8
WILD_TIME = 1.1
MOST_SAMPLES = 16
SAG = 0.001  # m: the most that a link's arc may stray from the chord between two samples


class Brakes(NamedTuple):
    spare: Floats  # N m or N, for each joint
    levers: Floats  # m/rad: the farthest that any geometry is from each joint; 0 for a sliding joint
    shortest: float  # s
    pace: Floats  # s/rad: beyond ||pace * v|| = 1, Coriolis forces could use up the spare torque
    holding: Floats  # N m or N: what each held joint's motor can be relied on for; else infinite


@kernel
def braking_time(tree: Tree, brakes: Brakes, state: Floats, work: Work) -> float:
    """Return tau, and set its derivative with respect to the speeds. M must be set."""
    joints, count = tree.joints, len(tree.joints)
    shares, slope = work.vectors[MOMENTUM], work.vectors[SLOPE]
    load = 0.0
    for i in range(count):
        momentum = 0.0
        for j in range(count):
            if joints[j].mode >= TORQUE:
                momentum += work.mass[i, j] * state[count + j]
        load += (momentum / brakes.spare[i]) ** 2
        shares[i] = momentum / brakes.spare[i] ** 2
    load = math.sqrt(load)
    for j in range(count):
        slope[j] = 0.0
        if load and joints[j].mode >= TORQUE:
            for i in range(count):
                slope[j] += work.mass[j, i] * shares[i]
            slope[j] *= CAUTION / load
    return brakes.shortest + CAUTION * load


@kernel
def append_braking(tree: Tree, brakes: Brakes, path: Path, end: int, work: Work, wild: bool) -> int:
    """Add the braking path after sample `end`, and return the last sample.

    If the plan is `wild`, add only a stopping point, with tau fixed near its present value. That point is
    linear in the speeds, so its cuts still hold among the tame plans.
    """
    joints, count, state = tree.joints, len(tree.joints), path.states[end]
    slopes, reference = path.slopes[end], 0 if wild else end
    if not wild or end > 1 or joints[0].mode != TORQUE:  # otherwise the one physics step left M set
        equations(tree, path.states[reference], path.poses[reference], work)
    tau = braking_time(tree, brakes, path.states[reference], work) * (WILD_TIME if wild else 1.0)
    turning = sweeping = 0.0
    clear_gradient(path)
    for j in range(count):
        if not wild and joints[j].mode >= TORQUE:
            add_slope(path, end, count + j, work.vectors[SLOPE, j])
            turning += state[count + j] ** 2 if brakes.levers[j] else 0.0
            sweeping += (brakes.levers[j] * state[count + j]) ** 2

    # An arc of length L that turns by an angle A strays L A / 8 from its chord.
    samples = int(min(1 + tau * math.sqrt(math.sqrt(turning * sweeping) / (8 * SAG)), MOST_SAMPLES))
    for sample in range(1, samples + 1):
        k, share = end + sample, sample / samples
        path.times[k] = path.times[end] + share * tau
        for j in range(count):
            ahead = share if joints[j].mode >= TORQUE else 0.0
            path.states[k, j] = state[j] + ahead * tau * state[count + j]
            path.states[k, count + j] = (1 - ahead) * state[count + j]
            speed, positions, speeds = state[count + j], path.slopes[k, j], path.slopes[k, count + j]
            for c in range(len(speeds)):
                speed_slope = slopes[count + j, c]
                positions[c] = slopes[j, c] + ahead * (tau * speed_slope + speed * path.gradient[c])
                speeds[c] = (1 - ahead) * speed_slope
        if not wild:
            place(joints, path.states[k], path.poses[k])
    return end + samples
