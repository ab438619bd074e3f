"""Tasks whose robot is a fixed-base tree, driven at its joints."""

from collections.abc import Sequence
from operator import mul
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from safe_envs.camera import Markers
from safe_envs.task import Task
from safe_filters.arrays import Floats, Ints
from safe_filters.bullet import pybullet
from safe_filters.compiling import cached
from safe_filters.robot import Robot

ASSETS = Path(__file__).parent / "assets"


class JointedTask(Task):
    """Energy is the sum, over physics steps and driven joints, of max(F dq, 0) + resistance F^2 dt."""

    resistance: ClassVar[Sequence[float]]  # W / N^2 or W / (N m)^2, for each driven joint
    pushed_link: ClassVar[int]

    def load(self, urdf: Path, joints: list[int], scale: Sequence[float], flags: int, **options: Any) -> None:
        """Load the robot and model it. An action of 1 commands `scale` at `joints`."""
        client = self.client
        self.body = pybullet.loadURDF(str(urdf), useFixedBase=True, flags=flags, physicsClientId=client)
        pybullet.changeDynamics(self.body, -1, linearDamping=0, angularDamping=0, physicsClientId=client)
        self.model = robot = Robot.from_pybullet(
            self.body,
            client,
            control_period=self.control_period,
            joints=joints,
            scale=scale,
            link_damping=0,
            follow_changes=False,
            trust_motor_order=True,
            **options,
        )
        self.markers = Markers(client)
        self._joints, self._movable, self._driven = joints, robot.body.movable, np.array(robot.driven)
        self._resistance = np.array(self.resistance)
        self._scale, self._efforts = list(scale), robot.tree.joints["effort"][robot.driven].tolist()
        self._by_torque = options.get("control", "torque") == "torque"
        released = [*joints, *options.get("passive", ())]
        pybullet.setJointMotorControlArray(
            self.body, released, pybullet.VELOCITY_CONTROL, forces=[0] * len(released), physicsClientId=client
        )
        for index, link in enumerate(robot.body.links[:-1]):
            pybullet.changeDynamics(
                self.body,
                index,
                mass=self.mass_scale * link.mass,
                localInertiaDiagonal=[self.mass_scale * moment for moment in link.principal_inertia],
                jointDamping=self.friction_scale * pybullet.getJointInfo(self.body, index, client)[6],
                physicsClientId=client,
            )

    def put(self, positions: Sequence[float]) -> None:
        """Put the robot at rest."""
        for joint, position in zip(self._movable, positions, strict=True):
            pybullet.resetJointState(self.body, joint, position, 0.0, self.client)
        self.state = [*map(float, positions), *[0.0] * len(positions)]

    def hold(self, action: list[float]) -> tuple[Floats, float]:
        body, client, joints, count = self.body, self.client, self._joints, len(self._movable)
        commands, pushed = list(map(mul, action, self._scale)), any(self.push.tolist())
        if not self._by_torque:
            pybullet.setJointMotorControlArray(
                body,
                joints,
                pybullet.VELOCITY_CONTROL,
                targetVelocities=commands,
                forces=self._efforts,
                physicsClientId=client,
            )
        # PyBullet is slow to read keywords, and ignores the targets and gains that fill their places.
        torques = (
            body,
            joints,
            pybullet.TORQUE_CONTROL,
            commands,
            commands,
            commands,
            commands,
            commands,
            client,
        )
        readings: list[float] = []
        for _ in range(self.substeps):
            if self._by_torque:  # a torque lasts one physics step
                pybullet.setJointMotorControlArray(*torques)
            if pushed:
                center = pybullet.getLinkState(body, self.pushed_link, 0, 1, client)[0]
                pybullet.applyExternalForce(
                    body, self.pushed_link, self.push, center, pybullet.WORLD_FRAME, client
                )
            pybullet.stepSimulation(client)
            for position, speed, _, force in pybullet.getJointStates(body, self._movable, client):
                readings += position, speed, force

        states = np.empty((self.substeps, 2 * count))
        readings += commands
        watts = _account(
            np.fromiter(readings, float), self._driven, self._resistance, self._by_torque, states
        )
        self.state = states[-1].tolist()
        return states, watts * self.physics_period


@cached
def _account(readings: Floats, driven: Ints, resistance: Floats, by_torque: bool, states: Floats) -> float:
    """Fill in the states, and return the power summed over physics steps (W).

    `readings` has each joint's position, speed and motor force after each step, and at last the commands.
    """
    count, watts = states.shape[1] // 2, 0.0
    for step in range(len(states)):
        first = 3 * count * step
        for joint in range(count):
            states[step, joint] = readings[first + 3 * joint]
            states[step, count + joint] = readings[first + 3 * joint + 1]
        for entry, joint in enumerate(driven):
            force = readings[entry - len(driven) if by_torque else first + 3 * joint + 2]
            watts += max(force * states[step, count + joint], 0.0) + resistance[entry] * force**2
    return watts
