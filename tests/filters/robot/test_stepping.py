"""The model against stepSimulation."""

import numpy as np
import pybullet_data
import pytest

from arms import Arm
from safe_filters import Robot
from safe_filters.bullet import pybullet


def worst_miss(arm, robot, act, trials=10):
    rng, (low, high), count, worst = np.random.default_rng(0), arm.limits, len(arm.joints), 0.0
    roomy = high - low > 1  # short slides would hit their stops
    for _ in range(trials):
        arm.put(low + (high - low) * rng.uniform(0.4, 0.6, count), rng.uniform(-1.5, 1.5, count) * roomy)
        state = robot.read_state()
        action = act(state[:count] + rng.uniform(-0.1, 0.1, count) * roomy)
        predicted = robot.probe.hold(state, action).states[1:].copy()
        worst = max(worst, abs(predicted - [robot.read_state() for _ in arm.hold(action)]).max())
    return worst


@pytest.mark.parametrize("name", ["kuka", "panda", 1, 3, 5])
@pytest.mark.parametrize(("control", "rate"), [("torque", 60), ("velocity", 20), ("position", 20)])
def test_predicts_every_physics_step(name, control, rate):
    with Arm(name, control, rate) as arm:
        assert worst_miss(arm, arm.robot, arm.toward) < 2e-3


def test_predicts_motors_beside_another_robot():
    with Arm(3, "velocity", 20) as arm:
        other = f"{pybullet_data.getDataPath()}/kuka_iiwa/model.urdf"
        pybullet.loadURDF(other, (5, 0, 0), physicsClientId=arm.client)
        arm.robot.reset()
        assert worst_miss(arm, arm.robot, lambda goal: 3 * arm.toward(goal)) < 2e-3


def test_predicts_an_unconverged_solver_beside_held_fingers():
    """Two shoulder axes are nearly in line here, and the fingers' motors decide when one of them saturates."""
    positions = [0.9238, 0.1459, 0.1483, -2.0813, -0.0901, 2.0253, 0.3985, 0.02, 0.02]
    speeds = [0.1706, 0.9618, -0.8018, -1.1819, -0.9797, 1.1796, -1.1813, 0, 0]
    command = np.array([1.1123, 1.1809, -1.0137, -1.0118, -0.6835, -0.4938, -0.3326])
    with Arm("panda", "velocity", 20, joints=range(7)) as arm:
        arm.put(positions, speeds)
        predicted = arm.robot.probe.hold(arm.robot.read_state(), command).states[1:]
        assert abs(predicted - [arm.robot.read_state() for _ in arm.hold([*command, 0, 0])]).max() < 1e-3


def test_reads_changes_to_the_live_body():
    with Arm(1, "torque", 60) as arm:
        pybullet.changeDynamics(arm.body, 1, mass=7.0, jointDamping=0.9, physicsClientId=arm.client)
        pybullet.resetBasePositionAndOrientation(arm.body, (1, 2, 3), (0.6, 0, 0, 0.8), arm.client)
        robot = Robot.from_pybullet(arm.body, arm.client, control_period=1 / 60)
        assert worst_miss(arm, robot, arm.toward) < 1e-5
        assert worst_miss(arm, arm.robot, arm.toward) > 1e-2


@pytest.mark.parametrize("control", ["torque", "velocity", "position"])
def test_slopes_match_finite_differences(control):
    with Arm("panda", control, 60) as arm:
        arm.put(arm.limits.mean(axis=0))
        probe, state = arm.robot.probe, arm.robot.read_state()
        action = arm.toward(state[:9] + 0.002)
        path = probe.hold(state, action)
        end, slopes = path.states[-1].copy(), path.slopes[-1].copy()
        step = 1e-3
        numeric = np.array([probe.hold(state, action + step * unit).states[-1] - end for unit in np.eye(9)]).T
        assert abs(numeric / step - slopes).max() < 0.1 * abs(slopes).max()
