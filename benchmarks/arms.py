"""Arms in a simulation of their own, driven as a user would: the KUKA, the Panda, the xArm, and random ones."""

import tempfile
from pathlib import Path

import numpy as np
import pybullet_data

from safe_filters import Robot
from safe_filters.bullet import pybullet

STOCK = {"kuka": "kuka_iiwa/model.urdf", "panda": "franka_panda/panda.urdf", "xarm": "xarm/xarm6_robot.urdf"}
STEP = 1 / 240


def _numbers(values):
    return " ".join(f"{value:.9f}" for value in values)


def random_urdf(seed):
    """Return an arm of 3 to 7 joints of every kind, with skew axes, turned inertial frames and damping."""
    rng = np.random.default_rng(seed)
    count = rng.integers(3, 8)
    lengths = rng.uniform(0.5, 1.5, count) * rng.uniform(0.8, 1.2) / count
    masses = np.sort(rng.uniform(0.4, 4, count))[::-1]
    parts = ['<link name="0"><inertial><mass value="0"/><inertia ixx="0" iyy="0" izz="0"/></inertial></link>']
    for i, (length, mass) in enumerate(zip(lengths, masses, strict=True)):
        width = rng.uniform(0.025, 0.05)
        shapes = [
            f'<box size="{2 * width} {width} {length}"/>',
            f'<cylinder radius="{width}" length="{length}"/>',
            f'<capsule radius="{width}" length="{length / 2}"/>',
        ]
        kind = rng.choice(["revolute", "continuous", "prismatic", "fixed"], p=[0.6, 0.15, 0.15, 0.1])
        kind = "revolute" if i < 2 and kind == "fixed" else kind
        axis, moments = rng.normal(size=3), mass * rng.uniform(0.002, 0.004, 3)
        span = {"prismatic": rng.uniform(0.05, 0.15), "continuous": -1}.get(kind, rng.uniform(1.2, 2.8))
        lever = 1.0 if kind == "prismatic" else lengths[i:].sum() + 0.1
        effort = rng.uniform(1.3, 4) * 9.81 * masses[i:].sum() * lever
        parts.append(f"""
          <link name="{i + 1}">
            <inertial>
              <origin xyz="0.01 0 {length / 2}" rpy="{_numbers(rng.uniform(-3, 3, 3))}"/><mass value="{mass}"/>
              <inertia ixx="{moments[0]}" iyy="{moments[1]}" izz="{moments[2]}" ixy="0" ixz="0" iyz="0"/>
            </inertial>
            <collision><origin xyz="0 0 {length / 2}"/><geometry>{rng.choice(shapes)}</geometry></collision>
          </link>
          <joint name="joint{i + 1}" type="{kind}">
            <parent link="{i}"/><child link="{i + 1}"/><axis xyz="{_numbers(axis / np.linalg.norm(axis))}"/>
            <origin xyz="0 0 {lengths[i - 1] if i else 0.2}" rpy="{_numbers(rng.uniform(-0.6, 0.6, 3))}"/>
            <limit lower="{-span}" upper="{span}" effort="{effort}" velocity="3"/>
            <dynamics damping="{rng.uniform(0, 0.3)}" friction="{rng.uniform(0, 0.2)}"/>
          </joint>""")
    return f'<robot name="random">{"".join(parts)}</robot>'


class Arm:
    """`name` is "kuka", "panda", "xarm", or the seed of a random arm.

    The action drives the `driven` slice of the movable joints. Motors with the URDF's efforts hold the others.
    """

    def __init__(self, name, control="torque", rate=240, driven=slice(None), **options):
        self.client = client = pybullet.connect(pybullet.DIRECT)
        pybullet.setGravity(0, 0, -9.81, client)
        with tempfile.TemporaryDirectory() as folder:
            path = (
                Path(pybullet_data.getDataPath(), STOCK[name]) if name in STOCK else Path(folder, "arm.urdf")
            )
            if name not in STOCK:
                path.write_text(random_urdf(int(name)))
            self.body = pybullet.loadURDF(str(path), useFixedBase=True, physicsClientId=client)
        infos = [
            pybullet.getJointInfo(self.body, j, client)
            for j in range(pybullet.getNumJoints(self.body, client))
        ]
        self.tool = len(infos) - 1
        infos = [info for info in infos if info[2] != pybullet.JOINT_FIXED]
        for info in infos:
            middle = (info[8] + 2 * info[9]) / 3 if info not in infos[driven] and info[8] < info[9] else 0.0
            pybullet.resetJointState(self.body, info[0], middle, 0.0, client)
            pybullet.setJointMotorControl2(
                self.body, info[0], pybullet.VELOCITY_CONTROL, force=info[10], physicsClientId=client
            )
        infos = infos[driven]
        self.joints, self.efforts = [info[0] for info in infos], [info[10] for info in infos]
        self.limits = np.array([info[8:10] if info[8] < info[9] else (-3, 3) for info in infos]).T
        self.control, self.substeps, self.push = control, round(1 / (rate * STEP)), None
        self._command(pybullet.VELOCITY_CONTROL, forces=[0] * len(infos))
        self.robot = Robot.from_pybullet(
            self.body, client, control=control, control_period=1 / rate, **{"joints": self.joints} | options
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pybullet.disconnect(self.client)

    def _command(self, mode, **values):
        pybullet.setJointMotorControlArray(
            self.body, self.joints, mode, physicsClientId=self.client, **values
        )

    def put(self, positions, speeds=0.0):
        for joint, position, speed in np.broadcast(self.joints, positions, speeds):
            pybullet.resetJointState(self.body, joint, position, speed, self.client)

    def scale_masses(self, factors):
        for link, factor in np.broadcast(range(self.tool + 1), factors):
            nominal = self.robot.body.links[link]
            inertia = np.multiply(factor, nominal.principal_inertia)
            pybullet.changeDynamics(
                self.body,
                link,
                mass=factor * nominal.mass,
                localInertiaDiagonal=inertia,
                physicsClientId=self.client,
            )

    def hold(self, action):
        """Apply an action for one control period, and yield after each physics step."""
        action = np.asarray(action).tolist()
        if self.control == "velocity":
            self._command(pybullet.VELOCITY_CONTROL, targetVelocities=action, forces=self.efforts)
        elif self.control == "position":
            self._command(pybullet.POSITION_CONTROL, targetPositions=action, forces=self.efforts)
        for _ in range(self.substeps):
            if self.control == "torque":
                self._command(pybullet.TORQUE_CONTROL, forces=action)
            if self.push is not None:
                where = self.tool_position()
                pybullet.applyExternalForce(
                    self.body, self.tool, self.push, where, pybullet.WORLD_FRAME, self.client
                )
            pybullet.stepSimulation(self.client)
            yield

    def tool_position(self):
        return np.array(pybullet.getLinkState(self.body, self.tool, 0, 1, self.client)[0])

    def toward(self, goal, top_speed=3.0):
        """Return an action that heads for the joint positions `goal`, by computed torque if need be."""
        positions, speeds = np.split(self.robot.read_state(), 2)
        driven, count = np.array(self.robot.driven), len(positions)
        wanted = 6 * (goal - positions[driven])
        wanted /= max(1.0, abs(wanted).max() / top_speed)
        if self.control == "torque":
            bias = self.robot.probe.terms(positions, speeds).bias[driven]
            path = self.robot.probe.hold(np.append(positions, speeds), bias)
            aim = speeds[driven] + 25 * self.robot.control_period * (wanted - speeds[driven])
            return bias + np.linalg.solve(
                path.slopes[-1, count + driven], aim - path.states[-1, count + driven]
            )
        return wanted if self.control == "velocity" else positions[driven] + wanted / 24
