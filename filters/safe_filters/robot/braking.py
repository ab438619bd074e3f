"""The backup manoeuvre: all joints slow down together, along a straight line in joint space.

From (q, v) the robot stops at q + tau v, with tau = shortest + CAUTION ||M v / spare||, where `spare` is the
torque that gravity and pushes leave. Holding that point still takes a deceleration of at most
v / (2 CAUTION ||M v / spare||), which uses the share 1 / (2 CAUTION) of the spare torque.
"""

import math
from typing import NamedTuple

from safe_filters.arrays import Floats
from safe_filters.robot.mechanics import equations, place
from safe_filters.robot.tables import MOMENTUM, SLOPE, TORQUE, Path, Tree, Work
from safe_filters.robot.vectors import kernel

CAUTION = 0.8
MOST_SAMPLES = 16
SAG = 0.001  # m: the most that a link's arc may stray from the chord between two samples


class Brakes(NamedTuple):
    spare: Floats  # N m or N, for each joint
    levers: Floats  # m/rad: the farthest that any geometry is from each joint; 0 for a sliding joint
    shortest: float  # s
    pace: Floats  # s/rad: beyond ||pace * v|| = 1, Coriolis forces could use up the spare torque


@kernel
def append_braking(tree: Tree, brakes: Brakes, path: Path, end: int, work: Work, mass_scale: float) -> int:
    """Add the braking path after sample `end`, and return the last sample."""
    joints, count, state = tree.joints, len(tree.joints), path.states[end]
    momentum, tau_slope = work.vectors[MOMENTUM], work.vectors[SLOPE]
    equations(tree, state, path.poses[end], work, mass_scale)
    load = turning = sweeping = 0.0
    for i in range(count):
        momentum[i] = 0.0
        for j in range(count):
            if joints[j].mode >= TORQUE:
                momentum[i] += work.mass[i, j] * state[count + j]
    for j in range(count):
        load += (momentum[j] / brakes.spare[j]) ** 2
        if joints[j].mode >= TORQUE and brakes.levers[j]:
            turning += state[count + j] ** 2
            sweeping += (brakes.levers[j] * state[count + j]) ** 2
    load = math.sqrt(load)
    tau = brakes.shortest + CAUTION * load
    for j in range(count):
        tau_slope[j] = 0.0
        for i in range(count):
            if load and joints[j].mode >= TORQUE:
                tau_slope[j] += CAUTION * work.mass[j, i] * momentum[i] / (brakes.spare[i] ** 2 * load)
    for c in range(path.slopes.shape[2]):
        path.gradient[c] = 0.0
        for j in range(count):
            path.gradient[c] += tau_slope[j] * path.slopes[end, count + j, c]

    # An arc of length L that turns by an angle A strays L A / 8 from its chord.
    samples = int(min(1 + tau * math.sqrt(math.sqrt(turning * sweeping) / (8 * SAG)), MOST_SAMPLES))
    for sample in range(1, samples + 1):
        k, share = end + sample, sample / samples
        path.times[k] = path.times[end] + share * tau
        for j in range(count):
            ahead = share if joints[j].mode >= TORQUE else 0.0
            path.states[k, j] = state[j] + ahead * tau * state[count + j]
            path.states[k, count + j] = (1 - ahead) * state[count + j]
            for c in range(path.slopes.shape[2]):
                speed_slope = path.slopes[end, count + j, c]
                lead_slope = tau * speed_slope + state[count + j] * path.gradient[c]
                path.slopes[k, j, c] = path.slopes[end, j, c] + ahead * lead_slope
                path.slopes[k, count + j, c] = (1 - ahead) * speed_slope
        place(joints, path.states[k], path.poses[k])
    return end + samples
