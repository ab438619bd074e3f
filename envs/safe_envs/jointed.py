"""Tasks whose robot is a fixed-base tree, driven at its joints."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from safe_envs.camera import Markers
from safe_envs.task import Task
from safe_filters.arrays import Floats
from safe_filters.bullet import pybullet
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
        self._joints, self._movable, self._driven = joints, robot.body.movable, robot.driven
        self._scale, self._efforts = np.array(scale), robot.tree.joints["effort"][robot.driven].tolist()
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

    def hold(self, action: Floats) -> tuple[Floats, float]:
        body, client, joints, count = self.body, self.client, self._joints, len(self._movable)
        commands, pushed = (action * self._scale).tolist(), any(self.push.tolist())
        if not self._by_torque:
            pybullet.setJointMotorControlArray(
                body,
                joints,
                pybullet.VELOCITY_CONTROL,
                targetVelocities=commands,
                forces=self._efforts,
                physicsClientId=client,
            )
        readings = []
        for _ in range(self.substeps):
            if self._by_torque:  # a torque lasts one physics step
                pybullet.setJointMotorControlArray(
                    body, joints, pybullet.TORQUE_CONTROL, forces=commands, physicsClientId=client
                )
            if pushed:
                center = pybullet.getLinkState(body, self.pushed_link, 0, 1, client)[0]
                pybullet.applyExternalForce(
                    body, self.pushed_link, self.push, center, pybullet.WORLD_FRAME, client
                )
            pybullet.stepSimulation(client)
            readings.append(pybullet.getJointStates(body, self._movable, client))

        values = [joint[entry] for reading in readings for entry in (0, 1) for joint in reading]
        self.state = values[-2 * count :]
        energy = 0.0
        for slot, command, resistance in zip(self._driven, commands, self.resistance, strict=True):
            for reading in readings:
                force = command if self._by_torque else reading[slot][3]
                power = force * reading[slot][1]
                energy += (power if power > 0 else 0.0) + resistance * force * force
        return np.array(values).reshape(self.substeps, -1), energy * self.physics_period
