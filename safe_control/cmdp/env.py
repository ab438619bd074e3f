"""Any CMDP as a Gymnasium env, so that a learner can be checked against the exact optimum."""

from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from safe_control.cmdp.evaluation import as_probabilities, evaluate, greedy
from safe_control.cmdp.file import Source, load
from safe_control.policy import Policy

Observation = NDArray[np.float32]


class CMDPEnv(gym.Env[Observation, np.int64]):
    """The plain sum of a reward over an episode has the CMDP's discounted value as its mean.

    For that, each step ends the episode with probability 1 - discount. The observation is the state, one-hot.
    The reward is the objective's, negated if it is minimised, and `info["costs"]` holds every reward.
    An action that `info["action_mask"]` rules out acts as the state's first allowed one.
    """

    def __init__(self, problem: Source) -> None:
        self.cmdp = cmdp = load(problem)
        if cmdp.doomed_start:
            raise ValueError(cmdp.doomed_start)
        width = int(cmdp.pair_action.max()) + 1
        self.observation_space = gym.spaces.Box(0.0, 1.0, (len(cmdp.states),), np.float32)
        self.action_space = gym.spaces.Discrete(width)
        self.mask = np.zeros((len(cmdp.states), width), dtype=np.int8)
        self.mask[cmdp.pair_state, cmdp.pair_action] = cmdp.allowed
        self.pair = np.full(self.mask.shape, -1)  # the pair that each action plays; -1 in a terminal state
        first = np.flatnonzero(greedy(cmdp, np.zeros(len(cmdp.actions))))
        self.pair[cmdp.pair_state[first]] = first[:, None]
        allowed = np.flatnonzero(cmdp.allowed)
        self.pair[cmdp.pair_state[allowed], cmdp.pair_action[allowed]] = allowed
        self._survival = max(map(cmdp.discount_of, cmdp.rewards), default=cmdp.discount)
        # A reward with a smaller discount fades by the rest.
        self._fading = {name: cmdp.discount_of(name) / (self._survival or 1.0) for name in cmdp.rewards}
        self._starts = cmdp.initial.cumsum()
        self.state = self._time = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self.state, self._time = self._draw(self._starts), 0
        return self._observe(), {"action_mask": self.mask[self.state].copy()}

    def step(self, action: np.int64) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if not 0 <= action < self.mask.shape[1]:
            raise ValueError(f"the action must be in {self.action_space}, got {action}")
        cmdp, pair = self.cmdp, self.pair[self.state, action]
        costs = dict.fromkeys(cmdp.rewards, 0.0)
        if pair >= 0:
            costs = {n: float(r[pair]) * self._fading[n] ** self._time for n, r in cmdp.rewards.items()}
            row = slice(*cmdp.transitions.indptr[pair : pair + 2])
            self.state = int(cmdp.transitions.indices[row][self._draw(cmdp.transitions.data[row].cumsum())])
        self._time += 1
        ended = bool(self.pair[self.state, 0] < 0 or self.np_random.random() >= self._survival)
        reward = float(sum(sign * costs[name] for name, sign in cmdp.objective.items()))
        info = {"costs": costs, "action_mask": self.mask[self.state].copy()}
        return self._observe(), reward, ended, False, info

    def exact_values(self, table: NDArray[np.floating[Any]]) -> dict[str, float]:
        """The values of the policy that takes this env's actions with probabilities (states, actions)."""
        played = self.pair >= 0
        return evaluate(self.cmdp, np.bincount(self.pair[played], table[played], len(self.cmdp.actions)))

    def as_policy(self, policy: Any) -> Policy:
        """A stationary policy of the CMDP, in the form of a trained one for this env."""
        count, width = self.mask.shape
        table = np.zeros((count, width))
        table[self.cmdp.pair_state, self.cmdp.pair_action] = as_probabilities(self.cmdp, policy)
        layer = [np.log(table + 1e-300)], [np.zeros(width)]
        return Policy(
            "categorical", *layer, np.zeros(count), np.ones(count), np.array(0), np.array(width - 1)
        )

    def _draw(self, cumulative: NDArray[np.floating[Any]]) -> int:
        return int(cumulative.searchsorted(self.np_random.random() * cumulative[-1], side="right"))

    def _observe(self) -> Observation:
        observation = np.zeros(len(self.mask), dtype=np.float32)
        observation[self.state] = 1.0
        return observation


gym.register("CMDP-v0", entry_point="safe_control.cmdp.env:CMDPEnv")
