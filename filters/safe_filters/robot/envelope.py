"""What a robot can rely on for braking, and how far it can stray from its model, over its whole range."""

from typing import TYPE_CHECKING

import numpy as np

from safe_filters.arrays import Floats
from safe_filters.model import Uncertainty
from safe_filters.robot.braking import Brakes
from safe_filters.robot.probe import Terms, random_poses
from safe_filters.robot.tables import TORQUE, VELOCITY

if TYPE_CHECKING:
    from safe_filters.robot.robot import Robot

POSES = 200
SHORTEST_BRAKING = 0.04  # s
CORIOLIS_SHARE = 0.5  # of the spare torque, at the most energy, in all but one pose in a hundred


def survey(robot: "Robot", uncertainty: Uncertainty) -> tuple[Brakes, Floats]:
    """Return the brakes, and a bound on each joint's speed error within one control period."""
    body, joints, driven = robot.body, robot.tree.joints, robot.driven
    poses = random_poses(body, POSES)
    terms = [robot.probe.terms(pose) for pose in poses]
    mass, inverse, gravity, _ = map(np.array, zip(*terms, strict=True))
    jacobians = _jacobians(robot, terms)

    effort = joints["effort"][driven]
    ends = joints["offset"][driven] + joints["gain"][driven] * np.array([robot.low, robot.high])
    commands = np.minimum(ends.max(axis=0), -ends.min(axis=0))
    mode = joints["mode"].max()
    load = (1 + uncertainty.mass) * abs(gravity).max(axis=0)
    load += uncertainty.push * np.linalg.norm(jacobians, axis=-1).max(axis=(0, 1))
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

    drift = robot.speed_error
    if mode == TORQUE:  # motors cancel a push with their spare torque
        response = np.linalg.norm(inverse[:, None] @ jacobians, axis=-1).max(axis=(0, 1))
        drift = drift + uncertainty.push * robot.control_period * response / (1 - uncertainty.mass)
    shortest = max(SHORTEST_BRAKING, robot.control_period)
    return Brakes(spare, _levers(robot), shortest, _most_energy(robot, poses, terms, spare)), drift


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


def _most_energy(robot: "Robot", poses: Floats, terms: list[Terms], spare: Floats) -> float:
    """Coriolis torques grow in proportion to kinetic energy. Find how fast, over random motions."""
    rng, driven, shares = np.random.default_rng(0), robot.driven, []
    for pose, still in zip(poses, terms, strict=True):
        direction = rng.normal(size=len(driven))
        speeds = np.zeros(len(pose))  # of one joule
        root = np.linalg.cholesky(still.mass[np.ix_(driven, driven)])
        speeds[driven] = np.linalg.solve(root.T, direction * np.sqrt(2 / (direction @ direction)))
        # Damping is odd in the speeds, and cancels.
        both_ways = robot.probe.terms(pose, speeds).bias + robot.probe.terms(pose, -speeds).bias
        shares.append((abs(both_ways / 2 - still.bias) / spare).max())
    return CORIOLIS_SHARE / max(float(np.quantile(shares, 0.99)), 1e-12)
