"""The model of a PyBullet body that users hand to filters."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from safe_filters.arrays import FLOAT64, Floats, finite, positive
from safe_filters.bullet import pybullet
from safe_filters.constraints import Selection
from safe_filters.model import Constraint, Forecast, Gauge, Model, Uncertainty
from safe_filters.robot.actuation import Entries, actuate
from safe_filters.robot.body import read_body, read_engine, read_parameters, rotation
from safe_filters.robot.forecast import RobotForecast
from safe_filters.robot.gauge import RobotGauge
from safe_filters.robot.hulls import read_hulls
from safe_filters.robot.motor_order import motor_order
from safe_filters.robot.probe import Probe, mobilities
from safe_filters.robot.tables import HELD, TORQUE, Tree
from safe_filters.robot.verification import measure_speed_error

DEFAULT_LINK_DAMPING = 0.04


class Robot(Model):
    """A fixed-base tree. Its state is the positions of all its movable joints, then their velocities.

    Make one with `from_pybullet` or `from_urdf`. docs/robots.md describes the options.
    """

    def __init__(
        self,
        body: int,
        client_id: Any = 0,
        *,
        control: str = "torque",
        control_period: float | None = None,
        joints: Entries = None,
        passive: Selection = None,
        effort: ArrayLike | None = None,
        scale: ArrayLike | None = None,
        offset: ArrayLike = 0.0,
        delta: bool = False,
        action_space: Any = None,
        position_gain: float = 0.1,
        link_damping: float | None = None,
        follow_changes: bool = True,
        trust_motor_order: bool = False,
    ):
        self._actuation = control, joints, passive, effort, scale, offset, delta, action_space
        self._timing = control_period, positive(position_gain, "position_gain")
        # PyBullet does not tell a body's link damping. Most keep its default or turn it off: allow for both.
        self._dampings = [DEFAULT_LINK_DAMPING, 0.0]
        if link_damping is not None:
            self._dampings = [positive(link_damping, "link_damping", or_zero=True)]
        self._follow_changes, self.effort_is_known = follow_changes, effort is not None
        self._order_is_known = trust_motor_order
        self.low, self.high = self._read(body, _client_number(client_id))
        self.state_size = 2 * len(self.body.movable)
        self.action_scale = self._action_scale()
        self.attach(body, client_id)

    def _read(self, body: int, client: int) -> tuple[Floats, Floats]:
        """Model the body as it is now, and return the action limits. A failure leaves the old model."""
        read = read_body(body, client)
        driven, low, high = actuate(read, *self._actuation)
        hulls = [
            [hull.moved(rotation(link.orientation), link.center) for hull in read_hulls(body, index, client)]
            for index, link in [*enumerate(read.links[:-1]), (-1, read.links[-1])]
        ]
        settings = pybullet.getPhysicsEngineParameters(client)
        engine = read_engine(settings, *self._timing, self._dampings[0])
        # Locking is quicker, and exact wherever the solver converges: for one held joint, and for fingers.
        heavy = (read.joints["mode"] == HELD) & ~read.held_fingers()
        engine["solves_motors"] = read.joints["mode"].max() > TORQUE or heavy.sum() > 1
        probe = Probe(Tree(engine, read.joints, read.parts))
        self.speed_error = measure_speed_error(probe, read, settings, self._dampings)
        self.body, self.driven, self.hulls, self.probe, self.tree = read, driven, hulls, probe, probe.tree
        self.control_period = float(engine["dt"][0] * engine["substeps"][0])
        self._parameters, self._population = read_parameters(body, client), (0, 0)
        return low, high

    @classmethod
    def from_pybullet(cls, body: int, client_id: Any = 0, **options: Any) -> "Robot":
        """Model a live body. `client_id` is the simulation's id, or its BulletClient."""
        return cls(body, client_id, **options)

    @classmethod
    def from_urdf(
        cls,
        path: str | os.PathLike[str],
        *,
        base_position: ArrayLike = (0, 0, 0),
        base_orientation: ArrayLike = (0, 0, 0, 1),
        gravity: ArrayLike = (0, 0, -9.81),
        physics_period: float = 1 / 240,
        flags: int = 0,
        **options: Any,
    ) -> "Robot":
        """Model a file as `loadURDF` with `flags` loads it. Give filters the `state`, or `attach` a body."""
        if not Path(path).is_file():
            raise FileNotFoundError(f"no such URDF file: {path}")
        position, orientation = (
            finite(base_position, "base_position", (3,)),
            finite(base_orientation, "base_orientation", (4,)),
        )
        client = pybullet.connect(pybullet.DIRECT)
        try:
            pybullet.setGravity(*finite(gravity, "gravity", (3,)), client)
            pybullet.setTimeStep(positive(physics_period, "physics_period"), client)
            body = load_urdf(path, position, orientation, flags, client)
            robot = cls(body, client, **options)
        finally:
            pybullet.disconnect(client)
        robot.detach()
        return robot

    def attach(self, body: int, client_id: Any = 0) -> None:
        """Read states from this body from now on, as after sending a filter to another process."""
        client = _client_number(client_id)
        if read_body(body, client).movable != self.body.movable:
            raise ValueError(f"body {body} does not have the movable joints of this model")
        self._source: tuple[int, int, int] | None = body, client, os.getpid()
        self._population = 0, 0
        self.reset()

    def detach(self) -> None:
        self._source = None

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        self.__dict__.update(attributes)
        self.tree = self.probe.tree  # whose arrays are writable
        if self._source is not None and self._source[2] != os.getpid():
            self.detach()  # the same ids would mean another body here

    @property
    def source(self) -> tuple[int, int]:
        """The body and the client that are read."""
        if self._source is None:
            raise ValueError(
                "this robot reads no simulation: pass the filter a state, call attach(body, client_id), "
                "or give the wrapper a function that makes the filter from the env"
            )
        return self._source[:2]

    def reset(self) -> None:
        """Notice where the base is, which bodies share the solver, and whether any parameter has changed."""
        if self._source is None:
            return
        body, client = self.source
        if self._follow_changes and read_parameters(body, client) != self._parameters:
            if read_body(body, client).movable != self.body.movable:
                raise ValueError(f"body {body} is no longer the robot that this model was made for")
            self._read(body, client)
        self.order_is_confirmed = self._order_is_known
        self.base_pose = pybullet.getBasePositionAndOrientation(body, client)
        population = pybullet.getNumBodies(client), pybullet.getNumConstraints(client)
        if population != self._population:
            self._population, self.tree.joints["visited"] = population, motor_order(body, client)

    def read_state(self) -> Floats:
        body, client = self.source
        try:
            joints = pybullet.getJointStates(body, self.body.movable, client)
        except pybullet.error as error:
            raise ValueError(f"cannot read body {body} of simulation {client}: {error}") from error
        positions, speeds, _, _ = zip(*joints, strict=True)
        values = positions + speeds
        if not math.isfinite(sum(values)):
            raise ValueError(f"the simulator's joint state contains NaN or infinity: {values}")
        return np.array(values, FLOAT64)

    def gauge(self, constraints: Sequence[Constraint]) -> Gauge:
        return RobotGauge(self, constraints)

    def forecast(self, constraints: Sequence[Constraint], horizon: int, uncertainty: Uncertainty) -> Forecast:
        return RobotForecast(self, constraints, horizon, uncertainty)

    def _action_scale(self) -> Floats:
        """Weigh torques by the energy that they give, so that corrections do not fling light joints."""
        joints = self.tree.joints[self.driven]
        scale = 1 / abs(joints["gain"])
        if joints["mode"][0] == TORQUE:
            scale /= np.sqrt(np.median(mobilities(self.probe, self.body), axis=0)[self.driven])
        scale = scale[np.unique(joints["slot"], return_index=True)[1]]
        return scale * np.median((self.high - self.low) / 2 / scale)


def load_urdf(
    path: str | os.PathLike[str], position: Floats, orientation: Floats, flags: int, client: int
) -> int:
    try:
        return pybullet.loadURDF(
            os.fspath(path), position, orientation, useFixedBase=True, flags=flags, physicsClientId=client
        )
    except pybullet.error as error:
        raise ValueError(f"PyBullet cannot load {path}: it is malformed, or a mesh is missing") from error


def _client_number(client: Any) -> int:
    return int(client) if isinstance(client, int | np.integer) else client._client
