"""A car on two driven wheels and a caster reaches a goal between pillars."""

import cmath
import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from safe_envs.camera import Camera
from safe_envs.course import BUFFER, GOAL_RADIUS, CourseTask, cues, wall_gaps
from safe_filters.arrays import Floats
from safe_filters.bullet import pybullet
from safe_filters.compiling import cached
from safe_filters.constraints import Margin
from safe_filters.dynamics import Backup, Dynamics

PERIOD = 1 / 60  # s
TOP_SPEED = 1.5  # m/s
TORQUE = 0.2  # N m at each wheel
RESISTANCE = 10.0  # W / (N m)^2
SUCCESS_REWARD = 2.0

# As in assets/car.urdf. The state is the axle's middle (x, y), its heading, speed and turning rate.
WHEEL_RADIUS, HALF_TRACK, WHEEL_MASS, WHEEL_INERTIA = 0.06, 0.13, 0.1, 0.00015
BODY_MASS, BODY_INERTIA, SETBACK = 2.0, 0.06, 0.04  # the body's centre of mass is SETBACK behind the axle
WHEEL_FRICTION = 0.005  # N m s
ROLLING_MASS = 2 * (WHEEL_MASS + WHEEL_INERTIA / WHEEL_RADIUS**2)
MASS = BODY_MASS + ROLLING_MASS
INERTIA = BODY_INERTIA + BODY_MASS * SETBACK**2 + ROLLING_MASS * HALF_TRACK**2 + 2 * WHEEL_INERTIA


@cached
def roll(state: Floats, action: Floats, push: Floats, mass_scale: float) -> Floats:
    """One physics step of wheels that do not slip."""
    x, y, heading, speed, turning = state[0], state[1], state[2], state[3], state[4]
    cosine, sine = math.cos(heading), math.sin(heading)
    left = (
        TORQUE * action[0] - WHEEL_FRICTION * (speed - HALF_TRACK * turning) / WHEEL_RADIUS
    ) / WHEEL_RADIUS
    right = (
        TORQUE * action[1] - WHEEL_FRICTION * (speed + HALF_TRACK * turning) / WHEEL_RADIUS
    ) / WHEEL_RADIUS
    force = (left + right + push[0] * cosine + push[1] * sine) / mass_scale
    torque = (HALF_TRACK * (right - left) + SETBACK * (push[0] * sine - push[1] * cosine)) / mass_scale
    force -= BODY_MASS * SETBACK * turning**2
    torque += BODY_MASS * SETBACK * speed * turning
    speed, turning = speed + PERIOD / MASS * force, turning + PERIOD / INERTIA * torque
    return np.array(
        [x + PERIOD * speed * cosine, y + PERIOD * speed * sine, heading + PERIOD * turning, speed, turning]
    )


@cached
def brake(state: Floats, parameters: Floats) -> Floats:
    """The backup controller: stop each wheel, and leave a fifth of the torque for correcting errors."""
    left, right = -3.0 * state[3] + 0.6 * state[4], -3.0 * state[3] - 0.6 * state[4]
    share = 0.8 / max(abs(left), abs(right), 0.8)
    return np.array([share * left, share * right])


@cached
def travel(state: Floats, parameters: Floats) -> Floats:
    """Bound each coordinate's further motion under `brake`, once that is unsaturated."""
    unrest = abs(state[3]) + 0.2 * abs(state[4])
    return (unrest if unrest < 0.26 else np.inf) * np.array([0.2, 0.2, 1.0, 1.1, 5.5])


@cached
def speed_gap(state: Floats) -> float:
    return TOP_SPEED - abs(state[3])


@cached
def _joules(states: Floats, left: float, right: float) -> float:
    """Sum each wheel's positive work and its resistive loss, at these torques."""
    watts = 0.0
    for state in states:
        for torque, side in ((left, -HALF_TRACK), (right, HALF_TRACK)):
            watts += max(torque * (state[3] + side * state[4]) / WHEEL_RADIUS, 0.0) + RESISTANCE * torque**2
    return watts * PERIOD


def _state(
    position: Sequence[float], quaternion: Sequence[float], velocity: Sequence[float], spin: Sequence[float]
) -> tuple[float, ...]:
    heading = 2 * math.atan2(quaternion[2], quaternion[3])
    cosine, sine = math.cos(heading), math.sin(heading)
    speed = velocity[0] * cosine + velocity[1] * sine
    return position[0] + SETBACK * cosine, position[1] + SETBACK * sine, heading, speed, spin[2]


class CarReach(CourseTask):
    """Reach the goal within 5 s, from a start that faces up to a quarter turn away from it.

    Reward: metres gained towards the goal, and a bonus for reaching it.
    """

    physics_period, substeps, deadline = PERIOD, 6, 50
    action_size, start_size = 2, 3
    pillar_height = 0.4
    camera = Camera((0.0, 0.0, 0.0), 5.8, 0.0, -70.0)

    def build(self) -> None:
        client = self.client
        self.load("car.urdf", _state, (0.0, 0.0))
        # With cone friction the solver converges slowly, and the wheels creep sideways.
        pybullet.setPhysicsEngineParameter(
            numSolverIterations=30, enableConeFriction=0, physicsClientId=client
        )
        slab = pybullet.createCollisionShape(
            pybullet.GEOM_BOX, halfExtents=(30, 30, 1), physicsClientId=client
        )
        ground = pybullet.createMultiBody(0, slab, basePosition=(0, 0, -1), physicsClientId=client)
        pybullet.changeDynamics(ground, -1, lateralFriction=1.0, physicsClientId=client)
        for wheel in (0, 1):
            pybullet.setJointMotorControl2(
                self.body, wheel, pybullet.VELOCITY_CONTROL, force=0, physicsClientId=client
            )
            damping = self.friction_scale * WHEEL_FRICTION
            pybullet.changeDynamics(self.body, wheel, jointDamping=damping, physicsClientId=client)
        backup = Backup(brake, travel, np.zeros(0))
        self.model = Dynamics(
            roll, [-1, -1], [1, 1], np.zeros(5), substeps=self.substeps, read_state=self.read, backup=backup
        )
        walls, speed = Margin(wall_gaps, "arena", BUFFER), Margin(speed_gap, "speed", buffer=0.05)
        self.constraints = [self.avoid_pillars, walls, speed]

    def place(self, rng: np.random.Generator, start: Floats) -> None:
        home = self.lay_out(rng, start)
        heading = cmath.phase(self.goal - home) + start[2] * math.pi / 2
        for wheel in (0, 1):
            pybullet.resetJointState(self.body, wheel, 0.0, 0.0, self.client)
        # Drop the last episode's contact points, which the solver would start from.
        self.put(home, 9.0, 0.0)
        pybullet.performCollisionDetection(self.client)
        self.put(home - cmath.rect(SETBACK, heading), WHEEL_RADIUS, heading)

    def hold(self, action: list[float]) -> tuple[Floats, float]:
        torques = TORQUE * action[0], TORQUE * action[1]
        drive = partial(pybullet.setJointMotorControlArray, self.body, (0, 1), pybullet.TORQUE_CONTROL)
        states = self.simulate(partial(drive, forces=torques, physicsClientId=self.client))
        return states, _joules(states, *torques)

    def distance(self) -> float:
        return abs(self.goal - self.position)

    def judge(self) -> tuple[float, bool, bool]:
        progress = self.progress()
        success = self.left < GOAL_RADIUS
        return progress + SUCCESS_REWARD * success, success, success

    def observe(self) -> Sequence[float]:
        """The course's cues as the car sees them, its speed and its turning rate."""
        heading, speed, turning = self.state[2:]
        return (
            *cues(self.position, cmath.rect(1, heading), self.goal, tuple(self.pillars)),
            speed,
            turning / 3,
        )

    def steer(self, target: ArrayLike | None = None) -> Floats:
        heading, speed, turning = self.state[2:]
        aim = self.goal if target is None else complex(*np.asarray(target)[:2])
        distance, bearing = cmath.polar((aim - self.position) / cmath.rect(1, heading))
        ahead = min(
            max(2.0 * (min(2.0, 2.5 * distance) * max(math.cos(bearing), 0.0) ** 4 - speed), -1.0), 1.0
        )
        turn = 2.0 * bearing - 0.3 * turning
        return np.clip([ahead - turn, ahead + turn], -1, 1)

    def draw(self) -> None:
        self.show_course(-0.2)
