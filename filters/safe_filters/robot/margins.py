"""Each kind of margin at one sample of a path, and its gradient with respect to the plan."""

from typing import Any

from safe_filters.arrays import Floats
from safe_filters.robot.compiling import kernel
from safe_filters.robot.mechanics import moved, point_rate
from safe_filters.robot.tables import TORQUE, Path, Records
from safe_filters.robot.vectors import ZERO, Vector, add, dot, length, load, times


@kernel
def clear_gradient(path: Path) -> None:
    for c in range(len(path.gradient)):
        path.gradient[c] = 0.0


@kernel
def add_slope(path: Path, k: int, index: int, factor: float) -> None:
    """Add `factor` times the derivative of state entry `index` at sample k to the gradient."""
    for c in range(len(path.gradient)):
        path.gradient[c] += factor * path.slopes[k, index, c]


@kernel
def add_point_slope(
    joints: Records, path: Path, k: int, frame: int, point: Vector, direction: Vector, first: int
) -> None:
    """Add the derivative of a world point along `direction`: its position if `first` is 0, else velocity."""
    while frame:
        add_slope(path, k, first + frame - 1, dot(direction, point_rate(path.poses[k, frame], point)))
        frame = joints[frame - 1].parent


@kernel
def bound_margin(bound: Any, state: Floats) -> float:
    return min(state[bound.index] - bound.low, bound.high - state[bound.index])


@kernel
def rate_margin(
    rate: Any, joints: Records, path: Path, k: int, plan: Floats, column: int, slope: bool
) -> float:
    """Return a tool-speed or power margin, and if `slope` set its gradient. The action starts at `column`."""
    count, state = len(joints), path.states[k]
    if slope:
        clear_gradient(path)
    if rate.frame < 0:
        power = 0.0
        for j in range(count):
            joint = joints[j]
            torque = joint.offset + joint.gain * plan[column + joint.slot] if joint.mode == TORQUE else 0.0
            if torque * state[count + j] > 0:
                power += torque * state[count + j]
                if slope:
                    add_slope(path, k, count + j, -torque)
                    path.gradient[column + joint.slot] -= joint.gain * state[count + j]
        return rate.limit - power
    point, velocity, frame = moved(path.poses[k, rate.frame], load(rate.point)), ZERO, rate.frame
    while frame:
        velocity = add(velocity, times(state[count + frame - 1], point_rate(path.poses[k, frame], point)))
        frame = joints[frame - 1].parent
    speed = length(velocity)
    if slope and speed:
        add_point_slope(joints, path, k, rate.frame, point, times(-1 / speed, velocity), count)
    return rate.limit - speed
