"""Tasks in which a free body makes its way between pillars to a goal. Plan-view points are complex numbers."""

import cmath
import math
import os
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from safe_envs.camera import GOAL, GROUND, HAZARD, Markers
from safe_envs.cues import nearest_first, nearness, sidestep
from safe_envs.jointed import ASSETS
from safe_envs.task import Task
from safe_filters.arrays import Floats
from safe_filters.bullet import pybullet
from safe_filters.compiling import cached
from safe_filters.constraints import Margin

ARENA = 2.2  # m from the centre to each wall
ROBOT_RADIUS, PILLAR_RADIUS, GOAL_RADIUS = 0.2, 0.2, 0.3
CONTACT = ROBOT_RADIUS + PILLAR_RADIUS
PILLARS = 3
BUFFER = 0.015  # m


@cached
def pillar_gaps(state: Floats, centers: Floats) -> tuple[float, float, float]:
    x, y = state[0], state[1]
    return (
        math.sqrt((x - centers[0]) ** 2 + (y - centers[1]) ** 2) - CONTACT,
        math.sqrt((x - centers[2]) ** 2 + (y - centers[3]) ** 2) - CONTACT,
        math.sqrt((x - centers[4]) ** 2 + (y - centers[5]) ** 2) - CONTACT,
    )


@cached
def wall_gaps(state: Floats) -> tuple[float, float]:
    return ARENA - ROBOT_RADIUS - abs(state[0]), ARENA - ROBOT_RADIUS - abs(state[1])


@cached
def cues(here: complex, facing: complex, goal: complex, pillars: Any) -> tuple[float, ...]:
    """Return the way to the goal, the sidestep, and how near two pillars and the walls are, seen along `facing`."""
    way, offsets, turn = goal - here, nearest_first(pillars, here), facing.conjugate()
    a, b = turn * nearness(offsets[0], CONTACT, 2.5), turn * nearness(offsets[1], CONTACT, 2.5)
    walls = turn * complex(math.tanh((here.real / ARENA) ** 5 * 3), math.tanh((here.imag / ARENA) ** 5 * 3))
    ahead, aside = turn * way / max(abs(way), 0.8), turn * sidestep(way, offsets, 1.4 * CONTACT, 3.0)
    goal_cues = min(abs(way), 6.0) / 2, ahead.real, ahead.imag, aside.real, aside.imag
    return (*goal_cues, a.real, a.imag, b.real, b.imag, walls.real, walls.imag)


class BaseReader:
    """Reads a body's base as a state. It does not refer to the task, so a filter pickles without it."""

    def __init__(self, body: int, client: int, convert: Callable[..., tuple[float, ...]]):
        self._body, self._client, self._convert, self._process = body, client, convert, os.getpid()

    def __call__(self) -> tuple[float, ...]:
        if self._process != os.getpid():
            raise ValueError("this filter's simulation is in another process: pass it the state")
        return _read_base(self._body, self._client, self._convert)


def _read_base(body: int, client: int, convert: Callable[..., tuple[float, ...]]) -> tuple[float, ...]:
    position, quaternion = pybullet.getBasePositionAndOrientation(body, client)
    velocity, spin = pybullet.getBaseVelocity(body, client)
    return convert(position, quaternion, velocity, spin)


class CourseTask(Task):
    """The state starts with x and y. The robot's collision shape reaches ROBOT_RADIUS from there."""

    pillar_height: ClassVar[float]

    def load(self, name: str, convert: Callable[..., tuple[float, ...]], drags: tuple[float, float]) -> None:
        """Load the robot. `convert(position, quaternion, velocity, spin)` gives its state.

        `drags` are PyBullet's linear and angular damping: k slows a speed s by k (1 + s) s each second.
        """
        client = self.client
        flags = pybullet.URDF_USE_INERTIA_FROM_FILE
        self.body = body = pybullet.loadURDF(str(ASSETS / name), flags=flags, physicsClientId=client)
        for link in range(-1, pybullet.getNumJoints(body, client)):
            mass, _, moments = pybullet.getDynamicsInfo(body, link, client)[:3]
            pybullet.changeDynamics(
                body,
                link,
                mass=self.mass_scale * mass,
                localInertiaDiagonal=[self.mass_scale * moment for moment in moments],
                physicsClientId=client,
            )
        linear, angular = (self.friction_scale * drag for drag in drags)
        pybullet.changeDynamics(
            body, -1, linearDamping=linear, angularDamping=angular, physicsClientId=client
        )
        self.read, self._convert = BaseReader(body, client, convert), convert
        self.markers = Markers(client)
        self._centers = np.zeros(2 * PILLARS)
        self.avoid_pillars = Margin(pillar_gaps, "obstacles", BUFFER, self._centers)

    def lay_out(self, rng: np.random.Generator, start: Floats) -> complex:
        """Draw the goal and the pillars, one of them near the straight way. Return where the robot starts."""
        turn = cmath.exp(2j * math.pi * rng.random())
        home, self.goal = (
            turn * complex(side * rng.uniform(1.1, 1.4), rng.uniform(-0.4, 0.4)) for side in (-1, 1)
        )
        self.pillars = [
            home + (self.goal - home) * complex(rng.uniform(0.45, 0.55), rng.uniform(-0.14, 0.14))
        ]
        while len(self.pillars) < PILLARS:
            spot = complex(*rng.uniform(-1.5, 1.5, 2))
            gaps = [abs(spot - place) - CONTACT for place in (home, self.goal)]
            if min(gaps + [abs(spot - pillar) - 2 * CONTACT for pillar in self.pillars]) > 0.55:
                self.pillars.append(spot)
        self._centers[:] = np.array(self.pillars).view(np.float64)
        return home + 0.15 * complex(start[0], start[1])

    def put(self, place: complex, height: float, yaw: float) -> None:
        """Put the robot at rest."""
        orientation = 0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2)
        position = place.real, place.imag, height
        pybullet.resetBasePositionAndOrientation(self.body, position, orientation, self.client)
        self.state = self.read()
        self.left = self.distance()

    def simulate(self, *drives: Callable[[], object]) -> Floats:
        """Call `drives` and apply the push before each physics step. Return the states after them."""
        body, client, pushed = self.body, self.client, any(self.push.tolist())
        values: list[float] = []
        for _ in range(self.substeps):
            for drive in drives:
                drive()
            if pushed:
                center = pybullet.getBasePositionAndOrientation(body, client)[0]
                pybullet.applyExternalForce(body, -1, self.push, center, pybullet.WORLD_FRAME, client)
            pybullet.stepSimulation(client)
            values += (state := _read_base(body, client, self._convert))
        self.state = state
        return np.fromiter(values, float).reshape(self.substeps, -1)

    @abstractmethod
    def distance(self) -> float:
        """Return the distance to the goal's centre (m)."""

    def progress(self) -> float:
        """Return the metres gained since the last call, and note those that are `left`."""
        before, self.left = self.left, self.distance()
        return before - self.left

    @property
    def position(self) -> complex:
        return complex(self.state[0], self.state[1])

    def waypoint(self) -> tuple[float, float]:
        """Return a target for `steer` that leads round the pillars to the goal."""
        way = self.goal - self.position
        aside = complex(*cues(self.position, 1 + 0j, self.goal, tuple(self.pillars))[3:5])
        aim = self.position + cmath.rect(min(abs(way), 1.2), cmath.phase(way + 1.5 * abs(way) * aside))
        return aim.real, aim.imag

    def danger(self) -> list[Any]:
        """The pillars, and places beyond a wall and a corner."""
        return [*super().danger(), (2 * ARENA, 0.0), (-2 * ARENA, 2 * ARENA)]

    def trace(self) -> tuple[float, float]:
        return self.state[0], self.state[1]

    def scene(self) -> dict[str, Any]:
        circles = [[pillar.real, pillar.imag, PILLAR_RADIUS] for pillar in self.pillars]
        goal = [self.goal.real, self.goal.imag, GOAL_RADIUS]
        plan = {"bounds": [-ARENA, ARENA] * 2, "hazards": circles, "goal": goal, "axes": ["x (m)", "y (m)"]}
        return {**plan, "robot_radius": ROBOT_RADIUS}

    def show_course(self, goal_height: float) -> None:
        self.markers.show("floor", (0, 0, -0.008), GROUND, halfExtents=(ARENA, ARENA, 0.01))
        self.markers.show("goal", (self.goal.real, self.goal.imag, goal_height), GOAL, radius=GOAL_RADIUS)
        for index, pillar in enumerate(self.pillars):
            middle = pillar.real, pillar.imag, self.pillar_height / 2
            self.markers.show(index, middle, HAZARD, radius=PILLAR_RADIUS, length=self.pillar_height)
