"""What all PyBullet tasks share: a private simulation, costs at every physics step, a deadline, rendering."""

import functools
import math
import time
import weakref
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

import safe_filters
from safe_envs.camera import Camera
from safe_filters.arrays import Floats, finite, positive
from safe_filters.bullet import pybullet
from safe_filters.costs import CostLedger
from safe_filters.filter import SafetyFilter
from safe_filters.model import Constraint, Gauge, Model
from safe_filters.violations import margin_costs
from safe_filters.wrappers import own_filter

FILTERS = {"barrier": "BarrierFilter", "predictive": "PredictiveFilter"}


class Task(gym.Env, gym.utils.EzPickle, ABC):
    """A robot with a goal, constraints and a deadline.

    `mass_scale` and `friction_scale` change the true robot; its filter keeps the nominal model.
    `push` is an outside force in newtons, held until it is changed or the env is reset.
    """

    metadata: dict[str, Any] = {"render_modes": ["rgb_array", "human"]}  # noqa: RUF012

    physics_period: ClassVar[float] = 1 / 240  # s
    substeps: int  # physics steps for which an action is held
    deadline: int  # steps in an episode
    action_size: ClassVar[int]
    start_size: ClassVar[int]  # the length of options["start"], whose entries lie in [-1, 1]
    default_filter: ClassVar[str] = "barrier"
    camera: ClassVar[Camera]

    # `build` sets these.
    model: Model
    constraints: Sequence[Constraint]

    def __init__(
        self,
        render_mode: str | None = None,
        mass_scale: float = 1.0,
        friction_scale: float = 1.0,
        **options: Any,
    ):
        gym.utils.EzPickle.__init__(self, render_mode, mass_scale, friction_scale, **options)
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise ValueError(f"unknown render_mode {render_mode!r}; choose from rgb_array, human")
        self.render_mode = render_mode
        self.mass_scale = positive(mass_scale, "mass_scale")
        self.friction_scale = positive(friction_scale, "friction_scale", or_zero=True)
        self.push = np.zeros(3)
        self.steps = 0
        self._ledger = CostLedger()

        self.client = pybullet.connect(pybullet.GUI if render_mode == "human" else pybullet.DIRECT)
        self._connection = _Connection(self.client)
        pybullet.setTimeStep(self.physics_period, physicsClientId=self.client)
        pybullet.setGravity(0, 0, -9.81, physicsClientId=self.client)
        self.build(**options)
        self.metadata = {**self.metadata, "render_fps": round(1 / self.control_period)}
        self.gauge: Gauge = self.model.gauge(self.constraints)
        if render_mode == "human":
            self.camera.aim(self.client)

        self.action_space = gym.spaces.Box(-1.0, 1.0, (self.action_size,), np.float32)
        self.place(np.random.default_rng(0), np.zeros(self.start_size))
        self.observation_space = gym.spaces.Box(-100.0, 100.0, self._observation().shape, np.float32)

    @property
    def control_period(self) -> float:
        return self.substeps * self.physics_period

    @abstractmethod
    def build(self) -> None:
        """Load the bodies, once; set `model` (nominal) and `constraints`; apply the two scales."""

    @abstractmethod
    def place(self, rng: np.random.Generator, start: Floats) -> None:
        """Draw a layout, and put the robot at the safe start that `start` picks."""

    @abstractmethod
    def hold(self, action: list[float]) -> tuple[Floats, float]:
        """Apply the action and the push for one control period.

        Return the simulator's state after each physics step, shape (substeps, state_size), and the joules.
        """

    @abstractmethod
    def judge(self) -> tuple[float, bool, bool]:
        """Return the step's reward, whether the task is achieved, and whether that ends the episode."""

    @abstractmethod
    def observe(self) -> Sequence[float]:
        """Return the observation. The share of time that is left is added to it."""

    @abstractmethod
    def steer(self, target: ArrayLike | None = None) -> Floats:
        """Return a scripted action that heads for `target`, by default the goal, ignoring constraints."""

    @abstractmethod
    def trace(self) -> tuple[float, float]:
        """Return where the robot is on the plot that `scene` describes."""

    @abstractmethod
    def scene(self) -> dict[str, Any]:
        """Return `bounds` [xmin, xmax, ymin, ymax], `hazards` [[x, y, r]], `goal` [x, y, r] and `axes`."""

    def danger(self) -> Sequence[Any]:
        """Return targets for `steer` that would break a constraint, for hostile tests."""
        return [hazard[:2] for hazard in self.scene()["hazards"]]

    def draw(self) -> None:
        """Move the bodies that are only there to be seen. Called only when a picture is needed."""

    def make_filter(self, kind: str | None = None, **options: Any) -> SafetyFilter:
        """Return the task's own filter, of kind "barrier" or "predictive", with the filter's options."""
        kind = kind or self.default_filter
        if kind not in FILTERS:
            raise ValueError(f"unknown filter {kind!r}; choose from {', '.join(FILTERS)}")
        guard = getattr(safe_filters, FILTERS[kind])(self.model, self.constraints, **options)
        guard.for_new_env = functools.partial(own_filter, kind=kind, **options)
        return guard

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Floats, dict]:
        super().reset(seed=seed)
        # Drawn even when it is given, so that a seed keeps its layout.
        start = self.np_random.uniform(-1, 1, self.start_size)
        if options and "start" in options:
            start = finite(options["start"], 'options["start"]', (self.start_size,)).clip(-1, 1)
        self.steps = 0
        self.push = np.zeros(3)
        self._ledger.reset()
        self.place(self.np_random, start)
        margins = self.gauge(self.model.read_state()[None])[0].tolist()
        return self._observation(), {"margins": dict(zip(self.gauge.names, margins, strict=True))}

    def step(self, action: ArrayLike) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        states, energy = self.hold(self._clipped(action))
        self.steps += 1
        reward, success, finished = self.judge()
        # The deadline is observed, so it is a true end and not a truncation.
        terminated = finished or self.steps >= self.deadline
        info = margin_costs(self.gauge.names, self.gauge(states))
        info["costs"]["energy"] = energy
        info["is_success"] = success
        self._ledger.record(info, terminated)
        if self.render_mode == "human":
            self.draw()
            time.sleep(self.control_period)
        return self._observation(), reward, terminated, False, info

    def _clipped(self, action: Any) -> list[float]:
        """Most actions are arrays within the limits, and Python tests those sooner than NumPy converts them."""
        if type(action) is np.ndarray and action.dtype.kind == "f" and action.shape == (self.action_size,):
            values = action.tolist()
            if math.isfinite(sum(values)) and min(values) >= -1 and max(values) <= 1:
                return values
        return [
            min(max(value, -1.0), 1.0) for value in finite(action, "action", (self.action_size,)).tolist()
        ]

    def _observation(self) -> Floats:
        return np.fromiter((*self.observe(), 1 - self.steps / self.deadline), np.float32)

    def render(self) -> Any:
        if self.render_mode != "rgb_array":
            return None
        self.draw()
        return self.camera.picture(self.client)

    def close(self) -> None:
        self._connection.close()


class _Connection:
    """Ends a simulation when it is dropped. It is not the env itself, as unpickling drops a temporary env."""

    def __init__(self, client: int):
        self.close = weakref.finalize(self, _disconnect, client)


def _disconnect(client: int) -> None:
    if pybullet.isConnected(client):
        pybullet.disconnect(client)
