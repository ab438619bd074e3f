"""What the episode runner asks of an agent, and the agents that need no other library."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from typing import Any

import gymnasium as gym
import numpy as np

from safe_control.policy import Policy

NOISE_CHUNK = 64


class Agent(ABC):
    """Acts in up to `width` episodes at once. What it keeps for one episode is that episode's memory."""

    width = 8

    def begin(self, rng: np.random.Generator) -> Any:
        """Return the memory of a new episode. All of the episode's randomness must come from `rng`."""
        return rng

    @abstractmethod
    def act(self, observations: Sequence[Any], memories: Sequence[Any]) -> Sequence[Any] | np.ndarray:
        """Return an action for each running episode."""


MakeAgent = Callable[[gym.Env], Agent]


class RandomAgent(Agent):
    """Samples the action space."""

    width = 1

    def __init__(self, env: gym.Env):
        self.space = deepcopy(env.action_space)

    def begin(self, rng: np.random.Generator) -> None:
        self.space.seed(int(rng.integers(2**32)))

    def act(self, observations: Sequence[Any], memories: Sequence[Any]) -> list[Any]:
        return [self.space.sample()]


class FunctionAgent(Agent):
    """A function from an observation to an action. It may keep state, so it gets one episode at a time."""

    width = 1

    def __init__(self, function: Callable[[Any], Any], env: gym.Env):
        self.function = function

    def begin(self, rng: np.random.Generator) -> None:
        if hasattr(self.function, "reset"):
            self.function.reset()

    def act(self, observations: Sequence[Any], memories: Sequence[Any]) -> list[Any]:
        return [self.function(observations[0])]


class PolicyAgent(Agent):
    """One of our trained policies."""

    def __init__(self, policy: Policy, deterministic: bool, env: gym.Env):
        self.policy, self.deterministic, self.space = policy, deterministic, env.observation_space
        if policy.low.shape != env.action_space.shape:
            raise ValueError(
                f"the policy's actions have shape {policy.low.shape}; the env has {env.action_space}"
            )

    def begin(self, rng: np.random.Generator) -> Iterator[np.ndarray]:
        return itertools.chain.from_iterable(self.policy.noise(rng, NOISE_CHUNK) for _ in itertools.count())

    def act(self, observations: Sequence[Any], memories: Sequence[Any]) -> np.ndarray:
        noise = 0.0 if self.deterministic else [next(memory) for memory in memories]
        return self.policy.act(flatten_all(self.space, observations), noise)


class MixtureAgent(Agent):
    """Draws one member for each episode."""

    def __init__(self, members: Sequence[MakeAgent], weights: np.ndarray, env: gym.Env):
        self.members, self.weights = [make(env) for make in members], weights
        self.width = min(member.width for member in self.members)

    def begin(self, rng: np.random.Generator) -> tuple[Agent, Any]:
        member = self.members[rng.choice(len(self.members), p=self.weights)]
        return member, member.begin(rng)

    def act(self, observations: Sequence[Any], memories: Sequence[Any]) -> list[Any]:
        actions: dict[int, Any] = {}
        for member in self.members:
            if rows := [row for row, (drawn, _) in enumerate(memories) if drawn is member]:
                answers = member.act([observations[row] for row in rows], [memories[row][1] for row in rows])
                actions.update(zip(rows, answers, strict=True))
        return [actions[row] for row in range(len(observations))]


def flatten_all(space: gym.Space, observations: Sequence[Any]) -> np.ndarray:
    """Return n observations as an array (n, d)."""
    if isinstance(space, gym.spaces.Box):
        return np.array(observations, space.dtype).reshape(len(observations), -1)
    return np.array([gym.spaces.flatten(space, observation) for observation in observations])


def episode_rng(seed: int, purpose: str) -> np.random.Generator:
    """A generator for one purpose in one episode, independent of the env's own."""
    return np.random.default_rng([seed, *purpose.encode()])
