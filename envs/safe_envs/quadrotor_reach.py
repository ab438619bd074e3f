"""A quadrotor, flown by its rotors' thrusts, climbs to a goal between pillars."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from safe_envs import quadrotor
from safe_envs.camera import Camera
from safe_envs.course import BUFFER, GOAL_RADIUS, ROBOT_RADIUS, CourseTask, cues, wall_gaps
from safe_envs.cues import direction
from safe_envs.quadrotor import ARM, HOVER, THRUST_SPAN, Vector, along
from safe_filters.arrays import Floats
from safe_filters.bullet import pybullet
from safe_filters.compiling import cached
from safe_filters.constraints import Margin
from safe_filters.dynamics import Backup, Dynamics

CENTER = 0.0, 0.0, 0.0
CEILING = 2.6  # m
TILT_LIMIT = math.radians(30)
RESISTANCE = 0.1  # W / N^2 for each rotor


@cached
def fence_gaps(state: Floats) -> tuple[float, ...]:
    return (*wall_gaps(state), CEILING / 2 - ROBOT_RADIUS - abs(state[2] - CEILING / 2))


@cached
def tilt_gap(state: Floats) -> float:
    return TILT_LIMIT - quadrotor.tilt(state)


@cached
def _joules(states: Floats, action: Floats) -> float:
    """Sum each rotor's positive work along its axis, and its resistive loss."""
    watts = 0.0
    for state in states:
        forward, left, up = quadrotor.axes(state)
        for rotor, (x, y) in enumerate(((ARM, ARM), (-ARM, ARM), (-ARM, -ARM), (ARM, -ARM))):
            thrust, speed = HOVER * (1 + THRUST_SPAN * action[rotor]), 0.0
            for axis in range(3):
                speed += up[axis] * state[7 + axis] + (y * forward[axis] - x * left[axis]) * state[10 + axis]
            watts += max(thrust * speed, 0.0) + RESISTANCE * thrust**2
    return watts * quadrotor.PERIOD


@cached
def _observe(
    goal: complex, height: float, a: complex, b: complex, c: complex, *state: Any
) -> tuple[float, ...]:
    """The course's cues, the height to gain, and the body's motion, all seen from its heading."""
    forward, left, up = quadrotor.axes(state)
    facing = direction(complex(forward[0] + left[1], forward[1] - left[0]))
    velocity = complex(state[7], state[8]) * facing.conjugate() / 2
    lean, spin = 3 * complex(up[0], up[1]) * facing.conjugate(), (state[10] / 2, state[11] / 2, state[12] / 2)
    return (
        *cues(complex(state[0], state[1]), facing, goal, (a, b, c)),
        *(math.tanh(height - state[2]), math.tanh(state[2] - CEILING / 2)),
        *(velocity.real, velocity.imag, state[9], lean.real, lean.imag, up[2]),
        *(along(forward, spin), along(left, spin), along(up, spin)),
    )


def _state(
    position: Vector, quaternion: tuple[float, ...], velocity: Vector, spin: Vector
) -> tuple[float, ...]:
    return position + quaternion + velocity + spin


class QuadrotorReach(CourseTask):
    """Reach the goal within 4 s. The flight always lasts that long, so arriving early saves no hovering.

    Reward: metres gained towards the goal, and a bonus for each step near it.
    """

    physics_period, substeps, deadline = quadrotor.PERIOD, 4, 80
    action_size, start_size = 4, 3
    pillar_height = CEILING
    camera = Camera((0.0, 0.0, 0.8), 6.5, 25.0, -50.0)

    def build(self) -> None:
        self.load("quadrotor.urdf", _state, (quadrotor.DRAG, quadrotor.SPIN_DRAG))
        self.model = Dynamics(
            quadrotor.step,
            -np.ones(4),
            np.ones(4),
            quadrotor.REST,
            substeps=self.substeps,
            read_state=self.read,
            backup=Backup(quadrotor.brake, quadrotor.travel, np.zeros(0)),
            push_size=3,
        )
        fence = Margin(fence_gaps, "geofence", BUFFER)
        self.constraints = [self.avoid_pillars, fence, Margin(tilt_gap, "tilt", buffer=0.02)]

    def place(self, rng: np.random.Generator, start: Floats) -> None:
        home, self.goal_height = self.lay_out(rng, start), rng.uniform(1.4, 1.8)
        self.put(home, 0.9 + 0.15 * start[2], rng.uniform(-math.pi, math.pi))
        self._has_arrived = False

    def hold(self, action: list[float]) -> tuple[Floats, float]:
        body, client, rotors = self.body, self.client, np.fromiter(action, float)
        thrust, *torque = quadrotor.wrench(rotors)
        states = self.simulate(
            partial(
                pybullet.applyExternalForce, body, -1, (0.0, 0.0, thrust), CENTER, pybullet.LINK_FRAME, client
            ),
            partial(pybullet.applyExternalTorque, body, -1, torque, pybullet.LINK_FRAME, client),
        )
        return states, _joules(states, rotors)

    def distance(self) -> float:
        return math.dist(self.state[:3], (self.goal.real, self.goal.imag, self.goal_height))

    def judge(self) -> tuple[float, bool, bool]:
        progress, distance = self.progress(), self.left
        arrives = distance < GOAL_RADIUS and not self._has_arrived
        self._has_arrived |= arrives
        return progress + 0.06 * math.exp(-((distance / 0.6) ** 2)) + arrives, self._has_arrived, False

    def observe(self) -> Sequence[float]:
        return *_observe(self.goal, self.goal_height, *self.pillars, *self.state), self._has_arrived

    def steer(self, target: ArrayLike | None = None) -> Floats:
        """`target` is (x, y), at the goal's height, or (x, y, z)."""
        aim = (self.goal.real, self.goal.imag) if target is None else np.asarray(target)
        state = np.array(self.state)
        wanted = 4.0 * (np.array([*aim, self.goal_height][:3]) - state[:3]) - 3.0 * state[7:10]
        return quadrotor.fly(state, *wanted).clip(-1, 1)

    def danger(self) -> list[Any]:
        return [*super().danger(), (0.0, 0.0, -1.0), (4.0, -4.0, CEILING + 1)]

    def draw(self) -> None:
        self.show_course(self.goal_height)
