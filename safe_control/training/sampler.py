"""Steps envs side by side and fills arrays, with no episode objects in between."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import gymnasium as gym
import numpy as np

from safe_control.policy import Floats, Policy
from safe_control.training.goal import INTERVENED, VIOLATING, Goal

SEED_LIMIT = 1_000_000_000  # evaluation's held-out seeds start here
LONGEST_WAIT = 10_000  # steps, for an episode to end
Episode = dict[str, float]


class Rollout(NamedTuple):
    """t steps of n envs: every array starts with the axes (t, n). See `Goal.heads` for the heads."""

    observations: np.ndarray
    actions: np.ndarray  # as the network drew them, before scaling, clipping or filtering
    successors: np.ndarray  # the observation that each step led to, never that of a reset
    ends: np.ndarray  # terminated or truncated
    terminals: np.ndarray
    rewards: np.ndarray
    discounts: np.ndarray
    weights: np.ndarray
    violating: np.ndarray
    intervened: np.ndarray

    @classmethod
    def join(cls, rollouts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate(parts, axis=1) for parts in zip(*rollouts, strict=True)))


class Sampler:
    """Episodes go on from one call to the next. A conditioned limit is drawn for each, and observed."""

    def __init__(
        self, envs: Sequence[gym.Env], goal: Goal, rng: np.random.Generator, vary_threshold: bool = True
    ):
        self._envs, self._goal, self._rng = envs, goal, rng
        limits = [each.limit for each in goal.enforced.values() if each.conditioned]
        self._thresholds = goal.conditioned if vary_threshold else limits * 2
        space = envs[0].observation_space
        is_flat = isinstance(space, gym.spaces.Box) and len(space.shape) == 1
        self._flatten: Any = np.asarray if is_flat else partial(gym.spaces.flatten, space)
        self._width = gym.spaces.flatdim(space)
        self._observations = np.zeros((len(envs), self._width + bool(goal.conditioned)), np.float32)
        self._histories: list[list[list[float]]] = [[] for _ in envs]
        self._weights = np.ones((len(envs), 1 + len(goal.enforced)))
        for index, seed in enumerate(rng.choice(SEED_LIMIT, len(envs), replace=False).tolist()):
            self._reset(index, seed)

    def _reset(self, index: int, seed: int | None = None) -> None:
        observation, _ = self._envs[index].reset(seed=seed)
        self._observations[index, : self._width] = self._flatten(observation)
        if self._thresholds:
            self._observations[index, -1] = self._rng.uniform(*self._thresholds)
        self._histories[index] = []

    def sample(self, policy: Policy, steps: int) -> tuple[Rollout, list[Episode]]:
        """Step each env `steps` times. Return the steps, and the measures of the episodes that ended."""
        count, rows, read = len(self._envs), list(self._observations[:, : self._width]), self._goal.read
        observations = np.empty((steps, *self._observations.shape), np.float32)
        successors = np.empty_like(observations)
        ends, terminals = np.zeros((2, steps, count), bool)
        draws, signals, episodes, policy = [], [], [], policy.in_single_precision()
        for step, noise in enumerate(policy.noise(self._rng, steps, count)):
            observations[step] = _finite(self._observations)
            draws.append(policy.draw(self._observations, noise))
            for index, action in enumerate(policy.to_actions(draws[-1])):
                observation, reward, terminated, truncated, info = self._envs[index].step(action)
                rows[index][:] = self._flatten(observation)
                signals.append(read(reward, info, terminated or truncated))
                self._histories[index].append(signals[-1])
                if terminated or truncated:
                    ends[step, index], terminals[step, index] = True, terminated
            successors[step] = self._observations
            for index in ends[step].nonzero()[0].tolist():
                episodes.append(self._finish(index))
        table: Floats = np.array(signals, dtype=np.float64).reshape(steps, count, -1)
        heads = self._goal.heads(table, ends, self._weights)
        logged = table[..., VIOLATING], table[..., INTERVENED]
        rollout = Rollout(
            observations, np.array(draws), _finite(successors), ends, terminals, *heads, *logged
        )
        return rollout, episodes

    def whole_episodes(self, policy: Policy, steps: int) -> list[Episode]:
        """Return the episodes that begin in the next `steps` steps. Stopping there would favour short ones."""
        episodes = self.sample(policy, steps)[1]
        under_way = {index for index, history in enumerate(self._histories) if history}
        for _ in range(0, LONGEST_WAIT, 8):
            if not under_way:
                break
            for episode in self.sample(policy, 8)[1]:
                if episode["env"] in under_way:
                    under_way.remove(int(episode["env"]))
                    episodes.append(episode)
        return episodes

    def _finish(self, index: int) -> Episode:
        episode = self._goal.measure(np.array(self._histories[index], dtype=np.float64))
        episode |= {"env": index, "threshold": float(self._observations[index, -1])}
        self._reset(index)
        return episode


def _finite(observations: np.ndarray) -> np.ndarray:
    if not np.isfinite(observations).all():
        raise ValueError("the env gave an observation that is NaN or infinite")
    return observations
