"""The model of a PyBullet body that users hand to filters."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from safe_filters.arrays import Floats, finite, positive
from safe_filters.bullet import pybullet
from safe_filters.constraints import Selection
from safe_filters.model import Constraint, Forecast, Gauge, Model, Uncertainty
from safe_filters.robot.actuation import actuate
from safe_filters.robot.body import read_body, rotation
from safe_filters.robot.forecast import RobotForecast
from safe_filters.robot.gauge import RobotGauge
from safe_filters.robot.hulls import read_hulls
from safe_filters.robot.motor_order import motor_order
from safe_filters.robot.probe import Probe, random_poses
from safe_filters.robot.tables import ENGINE, TORQUE, Tree
from safe_filters.robot.verification import check_same_body, measure_speed_error

DEFAULT_LINK_DAMPING = 0.04
MOST_SUBSTEPS = 2000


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
        joints: Selection = None,
        passive: Selection = None,
        effort: ArrayLike | None = None,
        scale: ArrayLike | None = None,
        offset: ArrayLike = 0.0,
        delta: bool = False,
        action_space: Any = None,
        position_gain: float = 0.1,
        link_damping: float | None = None,
    ):
        client = _client_number(client_id)
        self.body = read_body(body, client)
        self.driven, self.low, self.high = actuate(
            self.body, control, joints, passive, effort, scale, offset, delta, action_space
        )
        self.state_size = 2 * len(self.body.movable)
        self.hulls = [
            [hull.moved(rotation(link.orientation), link.center) for hull in read_hulls(body, index, client)]
            for index, link in [*enumerate(self.body.links[:-1]), (-1, self.body.links[-1])]
        ]

        settings = pybullet.getPhysicsEngineParameters(client)
        # PyBullet does not tell a body's link damping. Most keep its default or turn it off: allow for both.
        dampings = [DEFAULT_LINK_DAMPING, 0.0]
        if link_damping is not None:
            dampings = [positive(link_damping, "link_damping", or_zero=True)]
        engine = _engine(settings, control_period)
        engine["link_damping"], engine["position_gain"] = (
            dampings[0],
            positive(position_gain, "position_gain"),
        )
        self.control_period = float(engine["dt"][0] * engine["substeps"][0])
        self.tree = Tree(engine, self.body.joints, self.body.parts)
        self.probe = Probe(self.tree)
        self.attach(body, client)
        self.speed_error = measure_speed_error(self.probe, self.body, settings, dampings)
        self.action_scale = self._action_scale()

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
        check_same_body(self.probe, self.body, read_body(body, client))
        self._source: tuple[int, int, int] | None = body, client, os.getpid()
        self._population = 0, 0
        self.reset()

    def detach(self) -> None:
        self._source = None

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        self.__dict__.update(attributes)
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
        """Notice where the base is, and which other bodies share the solver."""
        if self._source is not None:
            self.base_pose = pybullet.getBasePositionAndOrientation(*self.source)
            population = pybullet.getNumBodies(self.source[1]), pybullet.getNumConstraints(self.source[1])
            if population != self._population:
                self._population, self.tree.joints["visited"] = population, motor_order(*self.source)

    def read_state(self) -> Floats:
        body, client = self.source
        joints = pybullet.getJointStates(body, self.body.movable, client)
        values = [joint[0] for joint in joints] + [joint[1] for joint in joints]
        if not math.isfinite(sum(values)):
            raise ValueError(f"the simulator's joint state contains NaN or infinity: {values}")
        return np.array(values)

    def gauge(self, constraints: Sequence[Constraint]) -> Gauge:
        return RobotGauge(self, constraints)

    def forecast(self, constraints: Sequence[Constraint], horizon: int, uncertainty: Uncertainty) -> Forecast:
        return RobotForecast(self, constraints, horizon, uncertainty)

    def _action_scale(self) -> Floats:
        """Weigh torques by the energy that they give, so that corrections do not fling light joints."""
        joints = self.tree.joints[self.driven]
        scale = 1 / abs(joints["gain"])
        if joints["mode"][0] == TORQUE:
            mobility = [np.diag(self.probe.terms(pose).inverse) for pose in random_poses(self.body, 16)]
            scale /= np.sqrt(np.median(mobility, axis=0)[self.driven])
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
    return client if isinstance(client, int | np.integer) else client._client


def _engine(settings: dict[str, Any], control_period: float | None) -> Any:
    step, inner_steps = settings["fixedTimeStep"], max(settings["numSubSteps"], 1)
    steps = 1.0 if control_period is None else positive(control_period, "control_period") / step
    if abs(steps - round(steps)) > 0.01 * min(steps, 10):
        raise ValueError(
            f"control_period {control_period} is not a multiple of the physics step, {step:.6g} s"
        )
    if steps * inner_steps > MOST_SUBSTEPS:
        raise ValueError(f"control_period {control_period} is too long: over {MOST_SUBSTEPS} physics steps")
    engine = np.zeros(1, ENGINE)
    engine["substeps"], engine["dt"] = round(steps) * inner_steps, step / inner_steps
    engine["iterations"] = settings["numSolverIterations"]
    engine["gravity"] = [settings[f"gravityAcceleration{axis}"] for axis in "XYZ"]
    return engine
