"""The filter's own version of a scene: with room for error, and with the speeds that it can control."""

from typing import TYPE_CHECKING

import numpy as np

from safe_filters.arrays import Floats, Records
from safe_filters.model import Uncertainty
from safe_filters.robot.actuation import TOP_SPEED
from safe_filters.robot.binding import RATE_BUFFER, Binding, position_buffer
from safe_filters.robot.braking import Brakes
from safe_filters.robot.floors import EXTRA, exposure
from safe_filters.robot.probe import mobilities, random_poses
from safe_filters.robot.stepping import LARGEST_TURN
from safe_filters.robot.tables import BOUND, PASSIVE, TORQUE, Scene

if TYPE_CHECKING:
    from safe_filters.robot.robot import Robot

RESTING = 1.05  # buffers
DAMPING_SHARE = 0.5  # of a joint's spare torque


def tighten(
    robot: "Robot", binding: Binding, brakes: Brakes, drift: Floats, uncertainty: Uncertainty
) -> Scene:
    """`drift` bounds each joint's speed error."""
    scene, joints, count = binding.scene, robot.tree.joints, len(drift)
    bounds, rates, pairs = scene.bounds.copy(), scene.rates.copy(), scene.pairs.copy()
    for j, top in zip(robot.driven, _top_speeds(robot, brakes), strict=True):
        if not (bounds["high"][bounds["index"] == count + j] <= top).any():
            bounds = np.append(bounds, np.array([(-1, count + j, -top, top, RATE_BUFFER * top, 0.0)], BOUND))

    bounds = np.append(bounds, _stops(robot, bounds, drift, uncertainty.buffer))

    carriers = [set(robot.body.carriers(frame)) for frame in range(count + 1)]
    frames = scene.shapes["frame"] * scene.shapes["on_robot"]
    between = [list(carriers[frames[pair["a"]]] ^ carriers[frames[pair["b"]]]) for pair in pairs]
    behind = [list(carriers[max(frame, 0)]) for frame in rates["frame"]]
    speeds, surge = bounds["index"] >= count, _surge(robot, brakes)
    if uncertainty.mass and (surge > 0.01).any():
        raise ValueError(
            f"PyBullet's damping makes {robot.body.joint_names(surge > 0.01)} ring, which magnifies any error "
            "in mass beyond control while a torque is held: shorten the control period, or lower the damping"
        )
    bounds["reserve"][speeds] = bounds["high"][speeds] * surge[bounds["index"][speeds] - count]
    for table in (bounds, rates, pairs):
        table["buffer"] *= uncertainty.buffer

    involved = np.isin(range(count), [*bounds["index"] % count, *(j for js in between + behind for j in js)])
    adrift = involved & (joints["mode"] == PASSIVE)
    if adrift.any():
        raise ValueError(
            f"a constraint depends on {robot.body.joint_names(adrift)}, which is passive and cannot brake: "
            "leave it out with the constraint's links or joints, or describe the system by Dynamics"
        )
    lead = np.where(bounds["index"] < count, exposure(robot.tree, np.inf), 1.0)
    room = (
        (bounds["high"] - bounds["low"]) / 2
        - (1 + EXTRA) * bounds["buffer"]
        - lead * drift[bounds["index"] % count]
        - bounds["reserve"]
    )
    if (room <= 0).any():
        cramped = np.isin(range(count), bounds["index"][room <= 0] % count)
        raise ValueError(
            f"no action is sure to keep {robot.body.joint_names(cramped)} within its limits for a control "
            f"period of {robot.control_period:.3g} s: the period is too long for the model error and pushes"
        )
    return scene._replace(bounds=bounds, rates=rates, pairs=pairs)


def _top_speeds(robot: "Robot", brakes: Brakes) -> Floats:
    """Return the speed of each driven joint beyond which the model fails, or the joint cannot be slowed.

    PyBullet integrates damping explicitly. Where that overshoots within a physics step, as on the xArm's
    wrist, the speed diverges unless the joint's torque can cancel the damping.
    """
    joints = robot.tree.joints[robot.driven]
    tops = np.full(len(joints), 0.9 * TOP_SPEED)
    if joints["mode"][0] == TORQUE:
        np.minimum(tops, LARGEST_TURN / robot.control_period, out=tops, where=joints["sliding"] == 0)
        mobility = mobilities(robot.probe, robot.body).max(axis=0)
        overshoots = robot.tree.engine["dt"] * joints["damping"] * mobility[robot.driven] > 1
        cancelled = DAMPING_SHARE * brakes.spare[robot.driven][overshoots] / joints["damping"][overshoots]
        tops[overshoots] = np.minimum(tops[overshoots], cancelled)
    return tops


def _stops(robot: "Robot", bounds: Records, drift: Floats, buffer_scale: float) -> Records:
    """Return bounds for the joints' hard stops that no constraint covers. The model knows of no impact on one.

    They are widened by what the filter keeps free, so that a joint may rest on its stop.
    """
    rows = []
    for j in robot.driven:
        (low, high), own = robot.body.limits[j], bounds[bounds["index"] == j]
        if np.isfinite(low) and not ((own["low"] >= low) & (own["high"] <= high)).any():
            buffer = position_buffer(robot.body.joints[j], high - low)
            free = RESTING * buffer * buffer_scale + exposure(robot.tree, np.inf) * drift[j]
            rows.append((-1, j, low - free, high + free, buffer, 0.0))
    return np.array(rows, BOUND)


def _surge(robot: "Robot", brakes: Brakes) -> Floats:
    """Return the share of its speed limit that each joint needs free in order to start braking.

    PyBullet integrates joint damping explicitly. A light, damped joint then rings from one physics step to
    the next, and speeds up within the very period in which a held torque slows it.
    """
    count, driven = len(robot.tree.joints), np.array(robot.driven)
    surge = np.zeros(count)
    for pose in random_poses(robot.body, 8):
        slopes = robot.probe.hold(np.append(pose, 0 * pose), (robot.low + robot.high) / 2).slopes[
            :, count + driven
        ]
        if robot.tree.joints["mode"].max() == TORQUE:
            course = np.diagonal(slopes @ np.linalg.pinv(slopes[-1]), axis1=1, axis2=2)
            surge[driven] = np.maximum(surge[driven], -course.min(axis=0))
    slowing = 1.5 * robot.control_period / (robot.control_period + brakes.shortest)
    return slowing * surge / (1 + slowing * surge)
