"""Each kind of margin at one sample of a path, and its gradient with respect to the plan."""

from typing import Any

from safe_filters.arrays import Floats, Records
from safe_filters.compiling import kernel
from safe_filters.robot.mechanics import moved, point_rate
from safe_filters.robot.tables import TORQUE, Path, Tree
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
def add_error_slope(path: Path, k: int, joint: int, factor: float) -> None:
    """Add `factor` times the derivative of a joint's speed error to the gradient."""
    for c in range(len(path.gradient)):
        path.gradient[c] += factor * path.error_slopes[k, joint, c]


@kernel
def gap_error(
    tree: Tree, path: Path, k: int, frame: int, other: int, point: Vector, normal: Vector, factor: float
) -> float:
    """Bound the error in how fast two frames part at `point`, and add `factor` times its derivative."""
    error, held = 0.0, tree.engine[0].substeps
    while frame != other:
        frame, other = max(frame, other), min(frame, other)
        lever = abs(dot(normal, point_rate(path.poses[k, frame], point)))
        error += lever * path.errors[held, frame - 1]
        if factor:
            add_error_slope(path, held, frame - 1, factor * lever)
        frame = tree.joints[frame - 1].parent
    return error


@kernel
def bound_margin(bound: Any, state: Floats) -> float:
    return min(state[bound.index] - bound.low, bound.high - state[bound.index])


@kernel
def rate_margin(
    rate: Any, joints: Records, path: Path, k: int, plan: Floats, column: int, held: int
) -> tuple[float, float]:
    """Return a tool-speed or power margin and its error after `held` physics steps, and set its gradient.

    The action that led to sample k starts at `column` of the plan.
    """
    count, state, used, error = len(joints), path.states[k], 0.0, 0.0
    clear_gradient(path)
    if rate.frame < 0:
        for j in range(count):
            joint = joints[j]
            torque = joint.offset + joint.gain * plan[column + joint.slot] if joint.mode == TORQUE else 0.0
            error += abs(torque) * path.errors[held, j]
            if torque * state[count + j] > 0:
                used += torque * state[count + j]
                if len(path.gradient):
                    add_slope(path, k, count + j, -torque)
                    path.gradient[column + joint.slot] -= joint.gain * state[count + j]
        return rate.limit - used, error
    point, velocity, frame = moved(path.poses[k, rate.frame], load(rate.point)), ZERO, rate.frame
    while frame:
        lever = point_rate(path.poses[k, frame], point)
        velocity = add(velocity, times(state[count + frame - 1], lever))
        error += length(lever) * path.errors[held, frame - 1]
        frame = joints[frame - 1].parent
    used = length(velocity)
    if used:
        add_point_slope(joints, path, k, rate.frame, point, times(-1 / used, velocity), count)
    return rate.limit - used, error
