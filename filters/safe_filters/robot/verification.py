"""Checks of the model against PyBullet. The user's world is only read; a private twin is stepped."""

from typing import Any

import numpy as np

from safe_filters.arrays import Floats, Records
from safe_filters.bullet import pybullet
from safe_filters.robot.body import Body
from safe_filters.robot.motor_order import motor_order
from safe_filters.robot.probe import Probe, random_poses
from safe_filters.robot.tables import HELD, POSITION, TORQUE, VELOCITY

TRIALS = 12
TRIAL_SPEED = 2.0  # rad/s or m/s
SAFETY_FACTOR = 1.5
WORST_ERROR = 0.25  # of the trial speed


def measure_speed_error(probe: Probe, body: Body, engine: dict[str, Any], dampings: list[float]) -> Floats:
    """Return a bound on each joint's speed error within one control period, over the link dampings."""
    joints, count, inner_steps = probe.tree.joints, probe.count, max(engine["numSubSteps"], 1)
    rng, errors = np.random.default_rng(0), np.zeros(count)
    massless = np.diag(probe.terms(joints["rest"]).mass) <= 0
    if massless.any():
        raise ValueError(f"nothing with mass is moved by {body.joint_names(massless)}")
    client = pybullet.connect(pybullet.DIRECT)
    try:
        twin, indices = _build_twin(body, engine, client)
        probe = Probe(probe.tree._replace(joints=joints.copy()))
        probe.tree.joints["visited"] = np.argsort(indices)[motor_order(twin, client)]
        for trial, positions in enumerate(random_poses(body, TRIALS)):
            damping = dampings[trial % len(dampings)]
            pybullet.changeDynamics(
                twin, -1, linearDamping=damping, angularDamping=damping, physicsClientId=client
            )
            speeds, wanted = rng.uniform(-TRIAL_SPEED, TRIAL_SPEED, (2, count)) * (joints["mode"] != HELD)
            state = np.concatenate([positions, speeds])
            action = _aim(probe, state, wanted)
            predicted = probe.hold(state, action).states[inner_steps::inner_steps, count:]
            simulated = _simulate(probe, twin, indices, client, state, action, inner_steps)
            errors = np.maximum(errors, abs(predicted - simulated).max(axis=0))
    finally:
        pybullet.disconnect(client)
    unreliable = ~(errors < WORST_ERROR * TRIAL_SPEED)
    if unreliable.any():
        raise ValueError(
            f"the model misses the simulator's speed of {body.joint_names(unreliable)} by up to "
            f"{errors.max():.2g} within one control period: shorten the period or the physics step"
        )
    return SAFETY_FACTOR * errors


def _aim(probe: Probe, state: Floats, wanted: Floats) -> Floats:
    """Return an action that roughly heads for the wanted joint speeds."""
    joints, engine = probe.tree.joints, probe.tree.engine[0]
    positions, speeds = np.split(state, 2)
    mode = joints["mode"].max()
    if mode == TORQUE:
        terms = probe.terms(positions, speeds)
        command = terms.bias + terms.mass @ (wanted - speeds) / max(0.2, engine["dt"] * engine["substeps"])
    elif mode == VELOCITY:
        command = wanted - joints["delta"] * speeds
    else:
        command = wanted * engine["dt"] / engine["position_gain"] + (1 - joints["delta"]) * positions
    driven = joints["mode"] == mode
    action = np.zeros(joints["slot"].max() + 1)
    action[joints["slot"][driven]] = (command - joints["offset"])[driven] / joints["gain"][driven]
    return action


def _build_twin(body: Body, engine: dict[str, Any], client: int) -> tuple[int, list[int]]:
    """Build the body anew at its reference pose, with no collision shapes and no joint limits."""
    links, base = body.links[:-1], body.links[-1]
    joint_of: dict[int, Records] = dict(zip(body.movable, body.joints, strict=True))
    kinds = [pybullet.JOINT_REVOLUTE, pybullet.JOINT_PRISMATIC]
    twin = pybullet.createMultiBody(
        basePosition=base.origin,
        linkMasses=[link.mass for link in links],
        linkCollisionShapeIndices=[-1] * len(links),
        linkVisualShapeIndices=[-1] * len(links),
        linkPositions=[link.origin - body.links[link.parent].origin for link in links],
        linkOrientations=[(0, 0, 0, 1)] * len(links),
        linkInertialFramePositions=[link.center - link.origin for link in links],
        linkInertialFrameOrientations=[link.orientation for link in links],
        linkParentIndices=[link.parent + 1 for link in links],
        linkJointTypes=[
            kinds[joint_of[i]["sliding"]] if i in joint_of else pybullet.JOINT_FIXED
            for i in range(len(links))
        ],
        linkJointAxis=[joint_of[i]["axis"] if i in joint_of else (0, 0, 1) for i in range(len(links))],
        physicsClientId=client,
    )
    # PyBullet may renumber the links, but names each after its place in the lists.
    numbers = {int(pybullet.getJointInfo(twin, i, client)[12][4:]) - 1: i for i in range(len(links))}
    for index, link in enumerate(links):
        changes = {"jointDamping": joint_of[index]["damping"]} if index in joint_of else {}
        pybullet.changeDynamics(
            twin,
            numbers[index],
            localInertiaDiagonal=link.principal_inertia,
            physicsClientId=client,
            **changes,
        )
    pybullet.setGravity(*(engine[f"gravityAcceleration{axis}"] for axis in "XYZ"), client)
    settings = {key: engine[key] for key in ("fixedTimeStep", "numSubSteps", "numSolverIterations")}
    pybullet.setPhysicsEngineParameter(**settings, physicsClientId=client)
    return twin, [numbers[index] for index in body.movable]


def _simulate(
    probe: Probe, twin: int, indices: list[int], client: int, state: Floats, action: Floats, inner_steps: int
) -> Floats:
    """Return the twin's joint speeds after each call of stepSimulation in one control period."""
    joints, engine = probe.tree.joints, probe.tree.engine[0]
    torques = []
    for index, joint, position, speed in zip(indices, joints, *np.split(state, 2), strict=True):
        pybullet.resetJointState(twin, index, position - joint["rest"], speed, client)
        if joint["mode"] == HELD:  # filters keep its load within what its motor can give
            pybullet.setJointMotorControl2(
                twin, index, pybullet.VELOCITY_CONTROL, force=1e9, physicsClientId=client
            )
            continue
        command = joint["offset"] + joint["gain"] * action[joint["slot"]]
        motor = {
            "controlMode": pybullet.VELOCITY_CONTROL,
            "force": joint["effort"] * (joint["mode"] > TORQUE),
        }
        if joint["mode"] == POSITION:
            motor["controlMode"], motor["positionGain"] = pybullet.POSITION_CONTROL, engine["position_gain"]
            motor["targetPosition"] = command + joint["delta"] * position - joint["rest"]
        elif joint["mode"] == VELOCITY:
            motor["targetVelocity"] = command + joint["delta"] * speed
        elif joint["mode"] == TORQUE:
            torques.append((index, command))
        pybullet.setJointMotorControl2(twin, index, **motor, physicsClientId=client)
    speeds = []
    for _ in range(engine["substeps"] // inner_steps):
        for index, torque in torques:
            pybullet.setJointMotorControl2(
                twin, index, pybullet.TORQUE_CONTROL, force=torque, physicsClientId=client
            )
        pybullet.stepSimulation(client)
        speeds.append([joint[1] for joint in pybullet.getJointStates(twin, indices, client)])
    return np.array(speeds)
