"""A Panda arm reaches a goal among obstacles."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pybullet_data
from numpy.typing import ArrayLike

from safe_envs.camera import GOAL, GROUND, HAZARD, Camera
from safe_envs.jointed import JointedTask
from safe_filters.arrays import Floats
from safe_filters.bullet import pybullet
from safe_filters.constraints import JointLimits, KeepOutHalfSpace, KeepOutSphere, SelfCollision, SpeedLimit

HOME = np.array([0.0, -0.2, 0.0, -2.1, 0.0, 1.9, 0.8, 0.0, 0.0])
JOINTS, TOOL = list(range(7)), 11
EFFORTS = np.array([87.0] * 4 + [12.0] * 3)  # N m
TOP_COMMAND, TOP_SPEED = 1.5, 1.2  # rad/s
OBSTACLE_RADIUS, GOAL_RADIUS = 0.07, 0.08
START_SPREAD = 0.1  # rad
SUCCESS_REWARD = 2.0


class ArmReach(JointedTask):
    """Swing the tool to the other side within 2.5 s, past a sphere on its way and beside another.

    `control` is "velocity" (20 Hz) or "torque" (60 Hz). Reward: progress, and a bonus at the goal.
    """

    action_size = start_size = 7
    resistance, pushed_link = (0.002,) * 4 + (0.02,) * 3, 8
    camera = Camera((0.3, 0.0, 0.35), 1.6, 75.0, -25.0)

    def build(self, control: str = "velocity") -> None:
        if control not in ("velocity", "torque"):
            raise ValueError(f"unknown control {control!r}; choose from velocity, torque")
        self.substeps, self.deadline = (12, 50) if control == "velocity" else (4, 150)
        scale = [TOP_COMMAND] * 7 if control == "velocity" else EFFORTS.tolist()
        urdf = Path(pybullet_data.getDataPath()) / "franka_panda" / "panda.urdf"
        self.load(
            urdf, JOINTS, scale, pybullet.URDF_ENABLE_CACHED_GRAPHICS_SHAPES, control=control, effort=EFFORTS
        )
        self._zones = [KeepOutSphere((0, 0, 0), OBSTACLE_RADIUS, name="obstacles") for _ in range(2)]
        floor = KeepOutHalfSpace((0, 0, 0), (0, 0, 1), name="floor")
        self.constraints = [JointLimits(), SpeedLimit(TOP_SPEED), *self._zones, floor, SelfCollision()]

    def place(self, rng: np.random.Generator, start: Floats) -> None:
        side = rng.choice((-1, 1))
        self.goal = _cylindrical(
            rng.uniform(0.45, 0.6), side * rng.uniform(0.6, 0.9), rng.uniform(0.25, 0.45)
        )
        self._zones[0].center = _cylindrical(
            rng.uniform(0.45, 0.6), rng.uniform(-0.1, 0.1), rng.uniform(0.22, 0.32)
        )
        self._zones[1].center = _cylindrical(
            rng.uniform(0.45, 0.6), side * rng.uniform(1.4, 1.6), rng.uniform(0.2, 0.6)
        )
        pose = HOME.copy()
        pose[:7] += START_SPREAD * start
        pose[0] -= 0.8 * side
        self.put(pose.tolist())
        self._locate_tool()

    def _locate_tool(self) -> None:
        self.tool = np.array(pybullet.getLinkState(self.body, TOOL, 0, 1, self.client)[0])
        self._distance = math.dist(self.tool, self.goal)

    def judge(self) -> tuple[float, bool, bool]:
        before = self._distance
        self._locate_tool()
        success = self._distance < GOAL_RADIUS
        return 3 * (before - self._distance) + SUCCESS_REWARD * success, success, success

    def observe(self) -> Sequence[float]:
        """Joint angles and speeds, and the ways from the tool to the goal and to each obstacle."""
        offsets = 3 * (np.array([self.goal, *(zone.center for zone in self._zones)]) - self.tool)
        angles = (self.state[:7] - HOME[:7]).tolist()
        return [*angles, *(speed / 2 for speed in self.state[9:16]), *offsets.ravel().tolist()]

    def steer(self, target: ArrayLike | None = None) -> Floats:
        """Resolve a straight motion of the tool into joint speeds, by damped least squares."""
        positions, still = self.state[:9], [0.0] * 9
        jacobian = np.array(
            pybullet.calculateJacobian(self.body, TOOL, (0, 0, 0), positions, still, still, self.client)[0]
        )[:, :7]
        wanted = 4 * (np.asarray(self.goal if target is None else target) - self.tool)
        speeds = jacobian.T @ np.linalg.solve(jacobian @ jacobian.T + 0.01 * np.eye(3), wanted)
        speeds /= max(1.0, abs(speeds).max() / TOP_COMMAND)
        if not self._by_torque:
            return speeds / TOP_COMMAND
        rates = [*(15 * (speeds - self.state[9:16])), 0.0, 0.0]
        torques = pybullet.calculateInverseDynamics(
            self.body, positions, self.state[9:], rates, physicsClientId=self.client
        )
        return np.clip(torques[:7] / EFFORTS, -1, 1)

    def trace(self) -> tuple[float, float]:
        return self.tool[1], self.tool[2]

    def scene(self) -> dict[str, Any]:
        return {
            "bounds": [-0.9, 0.9, 0.0, 1.2],
            "hazards": [[*zone.center[1:], OBSTACLE_RADIUS] for zone in self._zones],
            "goal": [*self.goal[1:], GOAL_RADIUS],
            "axes": ["y (m)", "z (m)"],
        }

    def danger(self) -> Sequence[Any]:
        return [*(zone.center for zone in self._zones), (0.4, 0.0, -0.2), (0.0, 0.0, 0.2)]

    def draw(self) -> None:
        self.markers.show("floor", (0, 0, -0.01), GROUND, halfExtents=(1, 1, 0.01))
        self.markers.show("goal", self.goal, GOAL, radius=GOAL_RADIUS / 2)
        for index, zone in enumerate(self._zones):
            self.markers.show(index, zone.center, HAZARD, radius=OBSTACLE_RADIUS)


def _cylindrical(radius: float, angle: float, height: float) -> tuple[float, float, float]:
    return radius * math.cos(angle), radius * math.sin(angle), height
