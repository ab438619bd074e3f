"""Wrappers that push the robot, delay its actions and blur its sensors."""

import math
import time
from collections import deque
from typing import Any

import gymnasium as gym
import numpy as np

from safe_control.evaluation.agents import episode_rng
from safe_filters.filter import SafetyFilter
from safe_filters.wrappers import Step

PUSH_SECONDS = 0.5
Reset = tuple[Any, dict[str, Any]]


def pushable(env: gym.Env) -> Any:
    """Return the task, after checking that it can be pushed."""
    for name in ("push", "control_period"):
        if not hasattr(env.unwrapped, name):
            raise ValueError(f"{env.unwrapped} cannot be pushed: it has no `{name}` attribute")
    return env.unwrapped


class Pushed(gym.Wrapper):
    """A level force of `newtons`, whose direction is drawn again every half second."""

    def __init__(self, env: gym.Env, newtons: float):
        super().__init__(env)
        self._task, self._newtons = pushable(env), newtons
        self._hold = max(1, round(PUSH_SECONDS / self._task.control_period))

    def reset(self, *, seed: Any = None, options: Any = None) -> Reset:
        self._rng, self._steps = episode_rng(seed, "push"), 0
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> Step:
        if self._steps % self._hold == 0:
            angle = self._rng.uniform(0, math.tau)
            self._task.push = self._newtons * np.array([math.cos(angle), math.sin(angle), 0.0])
        self._steps += 1
        return self.env.step(action)


class Delayed(gym.Wrapper):
    """Applies each action `steps` control steps late. Until the first arrives, the action is zero."""

    def __init__(self, env: gym.Env, steps: int):
        super().__init__(env)
        space = env.action_space
        if not isinstance(space, gym.spaces.Box):
            raise ValueError(f"a delay needs a Box of actions, not {space}")
        self._idle, self._steps = np.zeros(space.shape, space.dtype).clip(space.low, space.high), steps

    def reset(self, *, seed: Any = None, options: Any = None) -> Reset:
        self._queue = deque(self._idle.copy() for _ in range(self._steps))
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> Step:
        self._queue.append(np.array(action))
        return self.env.step(self._queue.popleft())


class Probe:
    """Stands between a wrapper and its filter: times each call, and blurs the state that the filter reads."""

    def __init__(self, guard: SafetyFilter):
        self._guard, self.seconds = guard, 0.0
        self.blur: Any = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._guard, name)

    def __call__(self, action: Any) -> Any:
        start = time.perf_counter()
        result = self._guard(action, self.blur and self.blur(self._guard.read_state()))
        self.seconds = time.perf_counter() - start
        return result


class Noisy(gym.ObservationWrapper):
    """Adds Gaussian noise of deviation `std` to each real number that the agent or the filter reads."""

    def __init__(self, env: gym.Env, std: float, probe: Probe | None):
        super().__init__(env)
        if not np.issubdtype(np.dtype(gym.spaces.flatten_space(env.observation_space).dtype), np.floating):
            raise ValueError(f"sensor noise needs real observations, not {env.observation_space}")
        self._std = std
        if probe:
            probe.blur = self.observation

    def reset(self, *, seed: Any = None, options: Any = None) -> Reset:
        self._rng = episode_rng(seed, "noise")
        return super().reset(seed=seed, options=options)

    def observation(self, observation: Any) -> Any:
        if isinstance(observation, dict):
            return {key: self.observation(value) for key, value in observation.items()}
        if isinstance(observation, tuple):
            return tuple(map(self.observation, observation))
        values = np.asarray(observation)
        if not np.issubdtype(values.dtype, np.floating):
            return observation
        return (values + self._rng.normal(0.0, self._std, values.shape)).astype(values.dtype)
