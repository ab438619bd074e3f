"""panda-gym's pick-and-place env, whose last entry of the action drives both fingers."""

import gymnasium as gym
import numpy as np
import panda_gym  # noqa: F401
import pytest

from referee import Referee
from safe_filters import BarrierFilter, KeepOutHalfSpace, KeepOutSphere, Robot, SafetyFilterWrapper
from safety import hostile

JOINTS = [*range(7), (9, 10)]


@pytest.fixture
def env():
    with gym.make("PandaPickAndPlaceJoints-v3") as env:
        yield env


def model(env, **changes):
    task = env.unwrapped
    options = {"control": "position", "joints": JOINTS, "delta": True, "scale": [0.05] * 7 + [0.1]}
    return Robot.from_pybullet(
        task.sim._bodies_idx["panda"],
        task.sim.physics_client,
        control_period=task.sim.dt,
        effort=task.robot.joint_forces[:8],
        **options | changes,
    )


def test_the_arm_and_its_fingers_keep_clear(env):
    robot, rng = model(env), np.random.default_rng(0)
    constraints = [
        KeepOutSphere([0.04, 0.16, 0.2], 0.05),
        KeepOutHalfSpace([0, 0, 0.06], [0, 0, 1], [8, 9, 10]),
    ]
    referee = Referee(*robot.source, range(7), constraints)

    def least_margin(env):
        margins = []
        for seed in range(6):
            env.reset(seed=seed)
            actions = hostile("bang-bang", rng, robot.low, robot.high, None, robot.control_period)
            for _ in range(50):
                env.step(next(actions))
                margins += referee.margins().values()
        return min(margins)

    assert (
        least_margin(env)
        < 0
        < least_margin(SafetyFilterWrapper(env, BarrierFilter(robot, constraints)))
        < 0.02
    )


def test_the_gripper_still_opens_and_closes(env):
    safe = SafetyFilterWrapper(env, BarrierFilter(model(env), [KeepOutSphere([0, 0.5, 0.5], 0.05)]))
    safe.reset(seed=0)
    for command, width in ((1, 0.08), (-1, 0.0)):
        for _ in range(20):
            safe.step(command * np.eye(8)[7])
        assert env.unwrapped.robot.get_fingers_width() == pytest.approx(width, abs=0.002)


def test_torques_cannot_be_shared(env):
    with pytest.raises(ValueError, match="need velocity or position control"):
        model(env, control="torque", delta=False)
