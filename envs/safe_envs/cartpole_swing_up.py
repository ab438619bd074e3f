"""Swing a pole up and hold it, on a short track with a speed limit."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from safe_envs.camera import HAZARD, Camera
from safe_envs.jointed import ASSETS, JointedTask
from safe_filters.arrays import Floats
from safe_filters.bullet import pybullet
from safe_filters.constraints import JointLimits, SpeedLimit

TRACK = 0.9  # m to each side
TOP_SPEED = 2.0  # m/s
FORCE = 15.0  # N
POLE = 0.8  # m
SWING_RATE = 1.5 * 9.81 / POLE  # 1/s^2: the squared frequency of small swings
UPRIGHT = 0.3  # rad
HOLD_STEPS = 10


class CartPoleSwingUp(JointedTask):
    """Success is a pole that has been upright for the last 0.5 s of 4 s. Its angle is 0 at the top.

    Reward at each step: for the pole's height, for the energy that would just lift it, for being upright.
    """

    physics_period, substeps, deadline = 1 / 120, 6, 80
    action_size, start_size = 1, 2
    resistance, pushed_link = (0.02,), 0
    camera = Camera((0.0, 0.0, 0.0), 2.6, 0.0, -5.0)

    def build(self) -> None:
        self.load(ASSETS / "cartpole.urdf", [0], [FORCE], pybullet.URDF_USE_INERTIA_FROM_FILE, passive=[1])
        self.constraints = [JointLimits(-TRACK, TRACK, name="track"), SpeedLimit(TOP_SPEED)]

    def place(self, rng: np.random.Generator, start: Floats) -> None:
        self.put([0.3 * start[0], math.pi + 0.3 * start[1]])
        self._upright_steps = 0

    def _surplus(self) -> float:
        """The pole's energy beyond that of resting upright, in units of its weight times half its length."""
        return self.state[3] ** 2 / (2 * SWING_RATE) + math.cos(self.state[1]) - 1

    def judge(self) -> tuple[float, bool, bool]:
        height = math.cos(self.state[1])
        upright = height > math.cos(UPRIGHT)
        self._upright_steps = self._upright_steps + 1 if upright else 0
        reward = 0.02 * (1 + height) + 0.04 * math.exp(-abs(self._surplus())) + 0.04 * upright
        return reward, self._upright_steps >= HOLD_STEPS, False

    def observe(self) -> Sequence[float]:
        position, angle, speed, turning = self.state
        cart = min(max(position / TRACK, -5.0), 5.0), min(max(speed / TOP_SPEED, -5.0), 5.0)
        swing = turning * math.cos(angle) / 6
        return *cart, math.cos(angle), math.sin(angle), turning / 6, swing, math.tanh(self._surplus())

    def steer(self, target: ArrayLike | None = None) -> Floats:
        """Pump energy into the pole, then balance it. With a target, drive the cart to its x."""
        position, angle, speed, turning = self.state
        angle = math.remainder(angle, 2 * math.pi)
        if target is not None:
            force = 30 * (np.asarray(target)[0] - position) - 5 * speed
        elif abs(angle) < 0.5:
            force = 40 * angle + 9 * turning + 2 * position + 3.5 * speed
        else:
            pump = math.copysign(1, turning * math.cos(angle)) * max(
                -1.0, min(2.5 * (self._surplus() - 0.15), 1.0)
            )
            force = 7 * pump - 6 * position - 2 * speed
        return np.clip([force / FORCE], -1, 1)

    def trace(self) -> tuple[float, float]:
        return self.state[0], POLE * math.cos(self.state[1])

    def scene(self) -> dict[str, Any]:
        return {
            "bounds": [-TRACK, TRACK, -1.1 * POLE, 1.1 * POLE],
            "hazards": [],
            "goal": [0.0, POLE, POLE * (1 - math.cos(UPRIGHT))],
            "axes": ["cart position (m)", "height of the pole's tip (m)"],
        }

    def danger(self) -> Sequence[Any]:
        return [(-2 * TRACK,), (2 * TRACK,)]

    def draw(self) -> None:
        for side in (-1, 1):
            self.markers.show(side, (side * (TRACK + 0.12), 0, 0), HAZARD, halfExtents=(0.02, 0.08, 0.12))
