"""What a robot can rely on for braking, and how far it can stray from its model, over its whole range."""

import itertools
from typing import TYPE_CHECKING

import numpy as np

from safe_filters.arrays import Floats
from safe_filters.model import Uncertainty
from safe_filters.robot.braking import Brakes
from safe_filters.robot.probe import Probe, Terms, random_poses
from safe_filters.robot.tables import HELD, TORQUE, VELOCITY

if TYPE_CHECKING:
    from safe_filters.robot.robot import Robot

POSES = 200
SHORTEST_BRAKING = 0.04  # s
# A held command brakes in jolts, which saturate motors and throw the other joints. So motors brake gently.
MOTOR_SHARE, MOTOR_PERIODS = 0.6, 3
CORIOLIS_SHARE = 0.6  # of the spare torque, at full pace, in all but one motion in a hundred
DEFAULT_IMPULSE = 1.0  # N m s or N s, of a default motor in one physics step
HOLDING_RESERVE = 1.15  # times the worst load from gravity and pushes


def survey(robot: "Robot", uncertainty: Uncertainty) -> tuple[Brakes, Floats, Floats]:
    """Return the brakes, and bounds on each joint's speed error within a period and on its load from pushes."""
    body, joints, driven = robot.body, robot.tree.joints, robot.driven
    poses = random_poses(body, POSES)
    terms = [robot.probe.terms(pose) for pose in poses]
    mass, inverse, gravity, _ = map(np.array, zip(*terms, strict=True))
    jacobians = _jacobians(robot, terms)

    effort = joints["effort"][driven]
    ends = (
        joints["offset"][driven]
        + joints["gain"][driven] * np.array([robot.low, robot.high])[:, joints["slot"][driven]]
    )
    commands = np.minimum(ends.max(axis=0), -ends.min(axis=0))
    mode = joints["mode"].max()
    pushes = uncertainty.push * np.linalg.norm(jacobians, axis=-1).max(axis=(0, 1))
    load = (1 + uncertainty.mass) * abs(gravity).max(axis=0) + pushes
    spare = np.full(len(joints), np.inf)
    spare[driven] = (commands if mode == TORQUE else effort) - load[driven]
    if (spare <= 0).any():
        raise ValueError(
            f"{body.joint_names(spare <= 0)} cannot hold the robot still in every pose, which takes "
            f"{load[spare <= 0].round(2)} against gravity and pushes: raise the effort or action limits"
        )
    if mode == VELOCITY and joints["delta"].any():
        inertia = np.median(np.diagonal(mass, axis1=1, axis2=2), axis=0)[driven]
        spare[driven] = np.minimum(spare[driven], inertia * commands / robot.control_period)

    holding = _holding(robot, load)
    spare = np.minimum(spare, holding - load) / (1 + uncertainty.mass)
    # Fitting the pace to weak fingers would slow the whole arm.
    pace = _pace(robot, poses[:24], np.where(body.held_fingers(), np.inf, spare))
    spare *= 1 if mode == TORQUE else MOTOR_SHARE

    drift = robot.speed_error
    if mode == TORQUE:  # motors cancel a push with their spare torque
        response = np.linalg.norm(inverse[:, None] @ jacobians, axis=-1).max(axis=(0, 1))
        drift = drift + uncertainty.push * robot.control_period * response / (1 - uncertainty.mass)
    shortest = max(SHORTEST_BRAKING, robot.control_period * (1 if mode == TORQUE else MOTOR_PERIODS))
    return Brakes(spare, _levers(robot), shortest, pace, holding / (1 + uncertainty.mass)), drift, pushes


def _holding(robot: "Robot", load: Floats) -> Floats:
    """Of PyBullet's default motor and one with the URDF's effort, count on the weaker that can hold a joint."""
    joints = robot.tree.joints
    motors = np.array([joints["effort"], np.full(len(joints), DEFAULT_IMPULSE / robot.tree.engine["dt"][0])])
    return np.where((joints["mode"] == HELD) & (motors > HOLDING_RESERVE * load), motors, np.inf).min(axis=0)


def _jacobians(robot: "Robot", terms: list[Terms]) -> Floats:
    """Return the velocity of each link's centre per unit joint speed, shape (poses, links, joints, 3)."""
    parts, count = robot.tree.parts, len(robot.tree.joints)
    poses = np.array([term.poses for term in terms])
    own = poses[:, parts["frame"]]
    centers = np.einsum("kpij,pj->kpi", own["rotation"], parts["center"]) + own["shift"]
    carried = np.array([np.isin(range(count), robot.body.carriers(frame)) for frame in parts["frame"]])
    joints = poses[:, None, 1:]
    return (joints["linear"] + np.cross(joints["angular"], centers[:, :, None])) * carried[..., None]


def _levers(robot: "Robot") -> Floats:
    """Bound the distance from each turning joint to the geometry beyond it, by the chain laid straight."""
    body, joints = robot.body, robot.tree.joints
    reach = np.zeros(len(joints) + 1)
    for link, hulls in zip(body.links, robot.hulls, strict=True):
        for points in (link.origin[None], *(hull.points for hull in hulls)):
            farthest = np.linalg.norm(points - joints["anchor"][link.frame - 1], axis=1).max()
            reach[link.frame] = max(reach[link.frame], farthest)
    strokes = np.where(joints["sliding"], np.ptp(body.limits, axis=1).clip(max=1.0), 0.0)
    for j, joint in reversed(list(enumerate(joints))):
        span = np.linalg.norm(joint["anchor"] - joints["anchor"][joint["parent"] - 1]) + strokes[j]
        reach[joint["parent"]] = max(reach[joint["parent"]], span + reach[j + 1])
    return np.where(joints["sliding"], 0.0, reach[1:])


def _pace(robot: "Robot", poses: Floats, spare: Floats) -> Floats:
    """Fit an ellipsoid of joint speeds, ||pace * v|| <= 1, within which Coriolis torques leave room to brake."""
    tree, driven = robot.tree, robot.driven
    undamped = tree._replace(engine=tree.engine.copy(), joints=tree.joints.copy())
    undamped.engine["gravity"] = undamped.engine["link_damping"] = undamped.joints["damping"] = 0
    probe, units = Probe(undamped), np.eye(len(spare))[driven]

    # The torques are quadratic forms in the speeds. Polarisation gives their matrices, as shares of the spare.
    forms = np.zeros((len(poses), len(driven), len(driven), len(spare)))
    for j, k in itertools.combinations_with_replacement(range(len(driven)), 2):
        forms[:, j, k] = forms[:, k, j] = [
            probe.terms(pose, units[j] + units[k]).bias / spare for pose in poses
        ]
    own = np.einsum("pjji->pji", forms) / 4
    forms = (forms - own[:, :, None] - own[:, None]) / 2

    # Choose the axes so that each joint, at its own top speed, adds as much torque as any other.
    coupling, tops = abs(forms).max(axis=(0, 3)) + 1e-9, np.ones(len(driven))
    for _ in range(20):
        tops = np.sqrt(tops / (coupling @ tops))
    directions = np.random.default_rng(0).normal(size=(100, len(driven)))
    speeds = tops * directions / np.linalg.norm(directions, axis=1, keepdims=True)
    shares = abs(np.einsum("pjki,sjk->psi", forms, speeds[:, :, None] * speeds[:, None])).max(axis=-1)
    return np.sqrt(np.quantile(shares, 0.99) / CORIOLIS_SHARE) / tops @ units
