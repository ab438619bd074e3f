import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pybullet_data
import pytest

from arms import Arm, random_urdf
from safe_filters import BarrierFilter, JointLimits, KeepOutSphere, PowerLimit, Robot, SpeedLimit
from safe_filters.bullet import pybullet

CONSTRAINTS = [JointLimits(), SpeedLimit(2.0), KeepOutSphere((0.5, 0, 0.6), 0.1)]


def test_a_filter_leaves_the_simulation_as_it_found_it():
    def run(filtered):
        with Arm("kuka", "velocity", 20) as arm:
            list(arm.hold(np.full(7, 0.5)))
            pybullet.addUserData(arm.body, "key", "value", physicsClientId=arm.client)
            pybullet.applyExternalForce(arm.body, 6, (900, 0, 0), (0, 0, 0), pybullet.LINK_FRAME, arm.client)
            if filtered:
                BarrierFilter(Robot.from_pybullet(arm.body, arm.client), CONSTRAINTS)(np.full(7, 300.0))
            assert pybullet.getNumUserData(arm.body, arm.client) == 1
            for _ in range(20):
                pybullet.stepSimulation(arm.client)
            return pybullet.getJointStates(arm.body, arm.joints, arm.client), pybullet.getNumBodies(
                arm.client
            )

    assert run(True) == run(False)


def test_from_urdf_matches_the_live_body(tmp_path):
    (tmp_path / "arm.urdf").write_text(random_urdf(1))
    robot = Robot.from_urdf(tmp_path / "arm.urdf")
    guard = BarrierFilter(robot, CONSTRAINTS)
    with pytest.raises(ValueError, match="reads no simulation"):
        guard(robot.high)
    with Arm(1) as arm, Arm("kuka") as other:
        expected = BarrierFilter(arm.robot, CONSTRAINTS)(robot.high).action
        assert guard(robot.high, arm.robot.read_state()).action == pytest.approx(expected, abs=1e-6)
        robot.attach(arm.body, arm.client)
        assert guard(robot.high).action == pytest.approx(expected, abs=1e-6)
        with pytest.raises(ValueError, match="movable joints"):
            robot.attach(other.body, other.client)


def test_a_used_filter_works_in_another_process_and_reads_no_body_there():
    with Arm("kuka") as arm:
        guard = BarrierFilter(arm.robot, CONSTRAINTS)
        expected, sent = guard(arm.robot.high), pickle.dumps((guard, arm.robot.read_state()))
        assert pickle.loads(sent)[0](arm.robot.high).action.tolist() == expected.action.tolist()
    program = (
        "import pickle, sys; guard, state = pickle.load(sys.stdin.buffer);"
        "print(guard(guard.high, state).action.tolist()); guard(guard.high)"
    )
    done = subprocess.run([sys.executable, "-c", program], input=sent, capture_output=True, check=False)
    assert done.stdout.decode().strip() == str(expected.action.tolist())
    assert b"reads no simulation" in done.stderr


@pytest.mark.parametrize("control", ["torque", "velocity"])
def test_a_used_filter_works_from_read_only_memory_as_on_ray(control):
    with Arm("kuka", control) as arm:
        guard, buffers = BarrierFilter(arm.robot, CONSTRAINTS, mass_error=0.1), []
        expected = guard(guard.high).action
        data = pickle.dumps(guard, 5, buffer_callback=buffers.append)
        clone = pickle.loads(data, buffers=[bytes(buffer.raw()) for buffer in buffers])
        clone.model.attach(arm.body, arm.client)
        assert clone(guard.high).action.tolist() == expected.tolist()


def test_scaled_deltas_on_a_subset_of_joints():
    with Arm("panda", "position", 20) as arm:
        names = [f"panda_joint{number}" for number in (4, 1, 2, 3, 5, 6, 7)]
        space = gym.spaces.Box(-2, 2, (7,))
        robot = Robot.from_pybullet(
            arm.body,
            arm.client,
            control="Position",
            control_period=0.05,
            joints=names,
            delta=True,
            scale=0.05,
            action_space=space,
        )
        arm.put(arm.limits.mean(axis=0))
        guard = BarrierFilter(robot, [JointLimits()])
        for _ in range(60):
            target = robot.read_state()[:9]
            target[[3, 0, 1, 2, 4, 5, 6]] += 0.05 * guard([2, 0, 0, 0, 0, 0, 0]).action
            assert all(robot.read_state()[3] < 0 for _ in arm.hold(target))
        assert robot.read_state()[3] > -0.02


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"control": "force"}, "choose from torque, velocity, position"),
        ({"control_period": 0.01}, "not a multiple"),
        ({"control_period": 1e-6}, "not a multiple"),
        ({"control_period": 1000}, "too long"),
        ({"joints": ["elbow"]}, "lbr_iiwa_joint_1"),
        ({"joints": [0, 0]}, "twice"),
        ({"delta": True}, "delta"),
        ({"scale": [1, 2]}, "shape"),
        ({"effort": 0}, "pass effort"),
        ({"action_space": gym.spaces.Box(-1, 1, (7,))}, "give scale"),
        ({"effort": 5}, "cannot hold the robot still"),
        ({"control_period": 0.5}, "period"),
    ],
)
def test_bad_options_name_the_cause(options, message):
    with Arm("kuka") as arm, pytest.raises(ValueError, match=message):
        BarrierFilter(Robot.from_pybullet(arm.body, arm.client, **options), CONSTRAINTS)


def test_bad_bodies_name_the_cause(tmp_path):
    with Arm("kuka", "velocity", 20) as arm:
        free = pybullet.loadURDF(f"{pybullet_data.getDataPath()}/r2d2.urdf", physicsClientId=arm.client)
        for body, client, message in [
            (free, arm.client, "base is free"),
            (9, arm.client, "no body 9"),
            (0, 99, "99"),
        ]:
            with pytest.raises(ValueError, match=message):
                Robot.from_pybullet(body, client)
        with pytest.raises(ValueError, match="torque control"):
            BarrierFilter(arm.robot, [PowerLimit(1.0)])
    with pytest.raises(FileNotFoundError):
        Robot.from_urdf(tmp_path / "none.urdf")
    for text in ("<robot", random_urdf(1).replace("<geometry>", '<geometry><mesh filename="gone.obj"/>')):
        (tmp_path / "bad.urdf").write_text(text)
        with pytest.raises(ValueError, match="malformed, or a mesh is missing"):
            Robot.from_urdf(tmp_path / "bad.urdf")
