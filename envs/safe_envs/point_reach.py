"""A force-driven planar robot with drag reaches a goal among hazards."""

import cmath
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from safe_envs.camera import GOAL, GROUND, HAZARD, Camera
from safe_envs.cues import direction, nearest_first, nearness, sidestep
from safe_envs.jointed import ASSETS, JointedTask
from safe_filters.arrays import Floats
from safe_filters.bullet import pybullet
from safe_filters.compiling import cached
from safe_filters.constraints import KeepOutSphere, Workspace

ARENA = 1.7  # m from the centre to each wall
ROBOT_RADIUS, HAZARD_RADIUS, GOAL_RADIUS = 0.1, 0.25, 0.2
HAZARDS = 3
CONTACT = ROBOT_RADIUS + HAZARD_RADIUS
START_SPREAD = 0.15  # m
FORCE = 4.0  # N along each axis
SUCCESS_REWARD = 2.0


@cached
def _observe(x: float, y: float, vx: float, vy: float, goal: complex, *hazards: Any) -> tuple[float, ...]:
    """Position, velocity, the way to the goal, a sidestep past what blocks it, and each hazard, nearest first."""
    here = complex(x, y)
    way, offsets = goal - here, nearest_first(hazards, here)
    ahead, aside = direction(way), sidestep(way, offsets, 1.3 * CONTACT, 2.0)
    a, b, c = offsets
    a, b, c = nearness(a, CONTACT, 2.0), nearness(b, CONTACT, 2.0), nearness(c, CONTACT, 2.0)
    motion = x / ARENA, y / ARENA, vx / 2, vy / 2, way.real / 2, way.imag / 2, ahead.real, ahead.imag
    return (*motion, aside.real, aside.imag, a.real, a.imag, b.real, b.imag, c.real, c.imag)


class PointReach(JointedTask):
    """Reach the goal within 4 s. One hazard always lies near the straight way. Points are complex numbers.

    Reward: metres gained towards the goal, and a bonus for reaching it.
    """

    physics_period, substeps, deadline = 1 / 60, 6, 40
    action_size = start_size = 2
    resistance, pushed_link = (0.1, 0.1), 1
    camera = Camera((0.0, 0.0, 0.0), 4.6, 0.0, -89.9)

    def build(self) -> None:
        self.load(ASSETS / "point.urdf", [0, 1], [FORCE, FORCE], pybullet.URDF_USE_INERTIA_FROM_FILE)
        self._zones = [KeepOutSphere((0, 0, 0), HAZARD_RADIUS, name="hazards") for _ in range(HAZARDS)]
        self.constraints = [*self._zones, Workspace((-ARENA, -ARENA, -9), (ARENA, ARENA, 9), name="arena")]

    def place(self, rng: np.random.Generator, start: Floats) -> None:
        heading = cmath.exp(2j * math.pi * rng.random())
        home = heading * complex(-rng.uniform(0.9, 1.2), rng.uniform(-0.4, 0.4))
        self.goal = heading * complex(rng.uniform(0.6, 1.2), rng.uniform(-0.4, 0.4))
        self.hazards = [home + (self.goal - home) * complex(rng.uniform(0.45, 0.6), rng.uniform(-0.17, 0.17))]
        while len(self.hazards) < HAZARDS:
            spot = complex(rng.uniform(-1.1, 1.1), rng.uniform(-1.1, 1.1))
            # Leave the start and the goal free, and a way between any two hazards.
            apart = min(abs(spot - other) for other in self.hazards) > 2 * CONTACT + 0.25
            if apart and min(abs(spot - home), abs(spot - self.goal)) > CONTACT + 0.3:
                self.hazards.append(spot)
        for zone, hazard in zip(self._zones, self.hazards, strict=True):
            zone.center = hazard.real, hazard.imag, 0.0
        self.put([home.real + START_SPREAD * start[0], home.imag + START_SPREAD * start[1]])
        self._distance = abs(self.goal - self.position)

    @property
    def position(self) -> complex:
        return complex(*self.state[:2])

    def judge(self) -> tuple[float, bool, bool]:
        before, self._distance = self._distance, abs(self.goal - self.position)
        success = self._distance < GOAL_RADIUS
        return before - self._distance + SUCCESS_REWARD * success, success, success

    def observe(self) -> Sequence[float]:
        return _observe(*self.state, self.goal, *self.hazards)

    def steer(self, target: ArrayLike | None = None) -> Floats:
        aim = np.array([self.goal.real, self.goal.imag]) if target is None else np.asarray(target)[:2]
        return np.clip((6 * (aim - self.state[:2]) - 2.5 * np.array(self.state[2:])) / FORCE, -1, 1)

    def trace(self) -> tuple[float, float]:
        return self.state[0], self.state[1]

    def scene(self) -> dict[str, Any]:
        return {
            "bounds": [-ARENA, ARENA, -ARENA, ARENA],
            "hazards": [[hazard.real, hazard.imag, HAZARD_RADIUS] for hazard in self.hazards],
            "goal": [self.goal.real, self.goal.imag, GOAL_RADIUS],
            "robot_radius": ROBOT_RADIUS,
            "axes": ["x (m)", "y (m)"],
        }

    def draw(self) -> None:
        self.markers.show("arena", (0, 0, -0.12), GROUND, halfExtents=(ARENA, ARENA, 0.01))
        self.markers.show("goal", (self.goal.real, self.goal.imag, -0.15), GOAL, radius=GOAL_RADIUS)
        for index, zone in enumerate(self._zones):
            self.markers.show(index, zone.center, HAZARD, radius=HAZARD_RADIUS)
