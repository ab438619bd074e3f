"""The logged data that a learned filter is fitted on."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from safe_filters.arrays import Floats, finite

MarginFunction = Callable[[Any], Mapping[str, float]]


class Transitions:
    """k steps in the order that they happened, with n observed numbers, m actions and c named margins.

    `observations` (k, n) and `margins` (k, c) are from before each step, `next_margins` (k, c) from after it.
    `actions` (k, m) are those that were executed, between the limits `low` and `high`, each of shape (m,).
    """

    def __init__(
        self,
        observations: ArrayLike,
        actions: ArrayLike,
        margins: ArrayLike,
        next_margins: ArrayLike,
        names: Sequence[str],
        low: ArrayLike,
        high: ArrayLike,
    ):
        self.names = tuple(names)
        if not self.names or len(set(self.names)) < len(self.names) or isinstance(names, str):
            raise ValueError(f"names must list each margin once, got {names!r}")
        self.low = finite(low, "low", (np.size(low),))
        self.high = finite(high, "high", self.low.shape)
        if (self.low >= self.high).any():
            raise ValueError(f"low {self.low} must be below high {self.high}")
        count, width = np.atleast_2d(observations).shape[:2]
        self.observations = finite(observations, "observations", (count, width))
        self.actions = finite(actions, "actions", (count, len(self.low))).clip(self.low, self.high)
        self.margins = finite(margins, "margins", (count, len(self.names)))
        self.next_margins = finite(next_margins, "next_margins", self.margins.shape)

    def __len__(self) -> int:
        return len(self.actions)


def flatten_observation(observation: Any) -> Floats:
    """Lay an array, or a tuple or dict of them, end to end."""
    if isinstance(observation, Mapping):
        observation = tuple(observation[key] for key in sorted(observation))
    if isinstance(observation, tuple):
        return np.concatenate([flatten_observation(part) for part in observation])
    return np.array(observation, dtype=np.float64).ravel()


def read_margins(
    observation: Any, info: Mapping[str, Any], function: MarginFunction | None
) -> Mapping[str, float]:
    margins = function(observation) if function else info.get("margins")
    if not margins or not isinstance(margins, Mapping):
        raise ValueError(
            'a learned filter needs {name: margin} after every reset and step: in info["margins"], '
            "or from a function of the observation, passed as margins="
        )
    return margins


def margins_in_order(margins: Mapping[str, float], names: Sequence[str]) -> list[float]:
    try:
        return [margins[name] for name in names]
    except KeyError as error:
        raise ValueError(f"no margin is named {error}; the names are {', '.join(margins)}") from None


def collect_transitions(
    env: gym.Env,
    steps: int = 10_000,
    *,
    policy: Callable[[Any], ArrayLike] | None = None,
    margins: MarginFunction | None = None,
    seed: int = 0,
) -> Transitions:
    """Log `steps` steps of `policy(observation)`, by default uniformly random actions. Nothing guards them.

    Margins are read from `info["margins"]`, or from `margins(observation)`.
    """
    space = env.action_space
    if not isinstance(space, gym.spaces.Box) or len(space.shape) != 1 or not space.is_bounded():
        raise ValueError(f"a learned filter needs a bounded Box of action vectors; the env has {space}")
    if steps < 1:
        raise ValueError(f"steps must be positive, got {steps}")
    rng = np.random.default_rng([seed, 1])  # a stream apart from the env's
    observation, info = env.reset(seed=seed)
    names = tuple(read_margins(observation, info, margins))
    rows = []
    for _ in range(steps):
        seen = flatten_observation(observation)
        before = margins_in_order(read_margins(observation, info, margins), names)
        chosen = policy(observation) if policy else rng.uniform(space.low, space.high)
        action = (
            finite(chosen, "the policy's action", space.shape).clip(space.low, space.high).astype(space.dtype)
        )
        observation, _, terminated, truncated, info = env.step(action.copy())
        executed = info["filter"]["action"] if "filter" in info else action
        rows.append(
            (seen, executed, before, margins_in_order(read_margins(observation, info, margins), names))
        )
        if terminated or truncated:
            observation, info = env.reset()
    observations, actions, earlier, later = zip(*rows, strict=True)
    return Transitions(observations, actions, earlier, later, names, space.low, space.high)
