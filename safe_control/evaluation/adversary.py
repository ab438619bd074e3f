"""Episodes as points of a box, and the CMA-ES that looks among them for the smallest margin."""

import math
from collections.abc import Iterator
from typing import Any

import cma
import gymnasium as gym
import numpy as np

from safe_control.evaluation.agents import Agent, episode_rng
from safe_control.evaluation.counterexample import Frame, Move, play
from safe_control.evaluation.disturbances import pushable

PIECES = 4
POPULATION = 8
SPREAD = 0.8


class Adversary:
    """A point of [-1, 1]^size is an episode: its start, then for each piece a length, a push and an action.

    Each part is there only if it applies: actions are the adversary's when there is no agent.
    """

    def __init__(self, env: gym.Env, agent: Agent | None, push: float):
        self.env, self.agent, self.push = env, agent, push
        space: Any = env.action_space
        if agent is None and not (isinstance(space, gym.spaces.Box) and space.is_bounded()):
            raise ValueError(f"a search over actions needs a bounded Box, not {space}: give a policy")
        if push:
            pushable(env)
        self.steps = getattr(env.unwrapped, "deadline", None) or (env.spec and env.spec.max_episode_steps)
        if not self.steps:
            raise ValueError("the search needs the episodes' length: set the task option max_episode_steps")
        self.start_size = getattr(env.unwrapped, "start_size", 0)
        self._push_size = 3 if push else 0
        move_size = self._push_size + (0 if agent else space.low.size)
        self.size = self.start_size + (PIECES * (1 + move_size) if move_size else 0)
        if not self.size:
            raise ValueError("there is nothing to search: the env takes no start, and no push is allowed")

    def play(self, seed: int, point: np.ndarray) -> list[Frame]:
        moves = self._moves(point[self.start_size :].reshape(PIECES, -1))
        memory = self.agent and self.agent.begin(episode_rng(seed, "agent"))

        def choose(step: int, observation: Any) -> Move | None:
            action, push = moves[min(step, len(moves) - 1)]
            return (self.agent.act([observation], [memory])[0] if self.agent else action), push

        return list(play(self.env, seed, point[: self.start_size], choose))

    def _moves(self, pieces: np.ndarray) -> list[Move]:
        """The move at each step."""
        if not pieces.size:
            return [(None, None)]
        space: Any = self.env.action_space
        lengths = np.exp(pieces[:, 0])
        counts = np.diff(np.round(self.steps * lengths.cumsum() / lengths.sum()), prepend=0).astype(int)
        moves: list[Move] = []
        for piece, count in zip(pieces, counts, strict=True):
            force, shares = piece[1 : 1 + self._push_size], (piece[1 + self._push_size :] + 1) / 2
            push = self.push * force / max(1.0, math.hypot(*force)) if self.push else None
            action = None
            if self.agent is None:
                action = (space.low + shares.reshape(space.shape) * (space.high - space.low)).astype(
                    space.dtype
                )
            moves += [(action, push)] * count
        return moves

    def descend(self, seed: int) -> Iterator[tuple[np.ndarray, list[Frame]]]:
        """Yield the start and the frames of ever worse episodes in the layout that `seed` draws.

        Even seeds aim at the smallest margin of all. But margins have different units, and one that the
        filter holds near zero can hide the others, so odd seeds aim at each constraint in turn.
        """
        rng = episode_rng(seed, "search")
        options = {
            "popsize": POPULATION,
            "verbose": -9,
            "seed": np.nan,
            "randn": lambda *shape: rng.normal(size=shape),
        }
        strategy = cma.CMAEvolutionStrategy(rng.uniform(-0.5, 0.5, max(2, self.size)), SPREAD, options)
        while True:
            candidates, scores = strategy.ask(), []
            for candidate in candidates:
                point = np.clip(candidate[: self.size], -1, 1)
                frames = self.play(seed, point)
                yield point[: self.start_size], frames
                names = list(frames[0].margins)
                aims = [names[seed // 2 % len(names)]] if seed % 2 else names
                scores.append(min(frame.margins[name] for frame in frames for name in aims))
            strategy.tell(candidates, scores)
