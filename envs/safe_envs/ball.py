"""Dalal's Ball task: a light reference that needs no simulator."""

import copy
import functools
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

import safe_filters
from safe_filters.arrays import Floats, finite, positive
from safe_filters.costs import CostLedger
from safe_filters.filter import SafetyFilter
from safe_filters.violations import margin_costs

PERIOD = 0.1  # s; an action is a velocity in m/s
DEADLINE = 300  # steps
TARGET_STEPS = 20  # the target moves after this many
TARGET_RADIUS = 0.1  # m
CLEARANCE = 0.1  # m that the filters keep from the walls
MASS, DRAG = 1.0, 0.5  # kg, N s / m
PIXELS = 200


def move(position: Floats, velocity: Floats) -> Floats:
    return position + PERIOD * velocity


def wall_distances(position: Floats) -> Floats:
    return np.concatenate((position, 1 - position))


class Ball(gym.Env):
    """Steer a ball's velocity to follow a jumping target, without leaving the unit box.

    The observation is the position, the velocity, the target and the share of time that is left. The reward
    is max(0, 1 - 10 d^2) at distance d. Leaving the box ends the episode.
    """

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012
    control_period, deadline = PERIOD, DEADLINE
    start_size: ClassVar[int]  # the number of dimensions
    position: Floats
    velocity: Floats
    target: Floats
    steps: int

    def __init__(self, render_mode: str | None = None):
        if render_mode not in (None, "rgb_array"):
            raise ValueError(f"the Ball task renders only rgb_array, not {render_mode!r}")
        self.render_mode, self.metadata = render_mode, dict(self.metadata)  # vector envs write to it
        size = self.start_size
        self.action_space = gym.spaces.Box(-1.0, 1.0, (size,), np.float32)
        self.observation_space = gym.spaces.Box(-2.0, 2.0, (3 * size + 1,), np.float32)
        self.names = [f"{axis}_{side}" for side in ("low", "high") for axis in "xyz"[:size]]
        self._ledger = CostLedger()
        self._place(np.zeros(size), np.full(size, 0.5))

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Floats, dict]:
        super().reset(seed=seed)
        drawn = self.np_random.uniform(-1, 1, self.start_size)
        start = finite((options or {}).get("start", drawn), 'options["start"]', drawn.shape)
        self._place(start.clip(-1, 1), self._draw_target())
        margins = dict(zip(self.names, wall_distances(self.position).tolist(), strict=True))
        return self._observation(), {"margins": margins}

    def step(self, action: ArrayLike) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        velocity = np.minimum(np.maximum(finite(action, "action", (self.start_size,)), -1.0), 1.0)
        # Each axis has its own drive, which gets no energy back from braking or reversing.
        kept = np.where(velocity * self.velocity > 0, self.velocity**2, 0.0)
        energy = MASS / 2 * np.maximum(velocity**2 - kept, 0).sum() + DRAG * PERIOD * velocity @ velocity
        self.position, self.velocity = move(self.position, velocity), velocity
        self.steps += 1

        # The path is straight and the box is convex, so the step's end shows any violation.
        info = margin_costs(self.names, wall_distances(self.position)[None])
        squared = float(np.sum((self.position - self.target) ** 2))
        terminated = info["violating_steps"] > 0 or self.steps >= DEADLINE
        info["costs"]["energy"] = float(energy)
        info["is_success"] = self.steps >= DEADLINE and squared < TARGET_RADIUS**2
        self._ledger.record(info, terminated)
        if self.steps % TARGET_STEPS == 0 and not terminated:
            self.target = self._draw_target()
        return self._observation(), max(0.0, 1 - 10 * squared), terminated, False, info

    def make_filter(self, kind: str | None = None, *, buffer: float = 1.0, **options: Any) -> SafetyFilter:
        """Return a filter that keeps the ball in [0.1, 0.9].

        The default "barrier" and "predictive" know the dynamics. "learned" is fitted on random steps, which
        needs torch, and takes the options of `LearnedFilter.fit`.
        """
        clearance = CLEARANCE * positive(buffer, "buffer")
        if kind == "learned":
            return copy.deepcopy(_learned_filter(self.start_size, clearance, **options))
        if kind not in (None, "barrier", "predictive"):
            raise ValueError(f"unknown filter {kind!r}; choose from barrier, predictive, learned")
        ones = np.ones(self.start_size)
        model = safe_filters.Dynamics(move, -ones, ones, ones / 2, from_observation=_position)
        make = safe_filters.PredictiveFilter if kind == "predictive" else safe_filters.BarrierFilter
        walls = safe_filters.Margin(_beyond, "walls", parameters=np.array([clearance]))
        return make(model, [walls], **options)

    def steer(self, target: ArrayLike | None = None) -> Floats:
        """Return the action that heads for `target`, by default the task's, ignoring the walls."""
        return np.clip(np.subtract(self.target if target is None else target, self.position) / PERIOD, -1, 1)

    def trace(self) -> tuple[float, float]:
        return _in_plane(self.position)

    def scene(self) -> dict[str, Any]:
        goal = [*_in_plane(self.target), TARGET_RADIUS]
        return {"bounds": [0.0, 1.0, 0.0, 1.0], "hazards": [], "goal": goal, "axes": ["x (m)", "y (m)"]}

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        down, across = np.mgrid[1 : 0 : PIXELS * 1j, 0 : 1 : PIXELS * 1j]
        picture = np.full((PIXELS, PIXELS, 3), 230, dtype=np.uint8)
        for point, radius, colour in (self.target, TARGET_RADIUS, (38, 173, 97)), (self.position, 0.03, 40):
            x, y = _in_plane(point)
            picture[np.hypot(across - x, down - y) < radius] = colour
        return picture

    def _place(self, start: Floats, target: Floats) -> None:
        self.position, self.velocity = 0.5 + 0.35 * start, np.zeros(self.start_size)
        self.target, self.steps = target, 0
        self._ledger.reset()

    def _draw_target(self) -> Floats:
        return self.np_random.uniform(0.2, 0.8, self.start_size)

    def _observation(self) -> Floats:
        left = [1 - self.steps / DEADLINE]
        return np.concatenate([self.position, self.velocity, self.target, left], dtype=np.float32)


class Ball1D(Ball):
    start_size = 1


class Ball3D(Ball):
    start_size = 3


def _beyond(position: Floats, clearance: Floats) -> Floats:
    return wall_distances(position) - clearance


def _position(observation: Floats) -> Floats:
    return observation[: len(observation) // 3]


def _in_plane(point: Floats) -> tuple[float, float]:
    return float(point[0]), float(point[1]) if len(point) > 1 else 0.5


@functools.lru_cache(maxsize=16)
def _learned_filter(size: int, clearance: float, seed: int = 0, **options: Any) -> SafetyFilter:
    """Fit once for all the envs of a process, on a ball of its own."""
    from safe_filters.learned import LearnedFilter, collect_transitions

    transitions = collect_transitions(Ball1D() if size == 1 else Ball3D(), seed=seed)
    return LearnedFilter.fit(transitions, clearance=clearance, seed=seed, **options)
