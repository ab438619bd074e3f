"""Small envs whose constrained optimum is known in closed form."""

import gymnasium as gym
import numpy as np


class Thrusters(gym.Env):
    """For 4 steps, earn 3 a + 2 b + c from three thrusts. Heat is a^2 + b^2 + c^2, and wear is a + 1.

    With heat <= 3 and wear <= 5.2 for the episode, both limits bind: a = 0.3, (b, c) is (2, 1) scaled to
    length sqrt(0.75 - 0.09), and the return is 4 (0.9 + sqrt(5 * 0.66)).
    """

    OPTIMUM = 4 * (0.9 + (5 * 0.66) ** 0.5)
    observation_space = gym.spaces.Box(0.0, 1.0, (1,))
    action_space = gym.spaces.Box(-1.0, 1.0, (3,))

    def __init__(self, unit=1.0, first_pay=1.0):
        self.unit, self.first_pay = unit, first_pay

    @staticmethod
    def expected(policy):
        """A policy's return, heat and wear."""
        times = np.tile(np.arange(4) / 4, 20_000)[:, None]
        actions = policy.act(times, policy.noise(np.random.default_rng(0), len(times))).astype(float)
        return 4 * np.mean([actions @ [3, 2, 1], (actions**2).sum(axis=1), actions[:, 0] + 1], axis=1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        a, b, c = action.tolist()
        earned = (3 * a + 2 * b + c) * (1.0 if self.time else self.first_pay)
        self.time += 1
        costs = {"heat": self.unit * (a * a + b * b + c * c), "wear": (a + 1) / self.unit}
        return (
            np.array([self.time / 4], np.float32),
            earned,
            self.time == 4,
            False,
            {"costs": costs},
        )


class Bridge(gym.Env):
    """One choice, with Dict observations: action 2 succeeds, for 1 J and a unit of cost; action 1 rests."""

    observation_space = gym.spaces.Dict(
        {"side": gym.spaces.Discrete(2), "wind": gym.spaces.Box(0.0, 1.0, (2,))}
    )
    action_space = gym.spaces.Discrete(2, start=1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation = {"side": 0, "wind": self.np_random.random(2, np.float32)}
        return self.observation, {}

    def step(self, action):
        assert action in (1, 2)
        crossed = float(action == 2)
        info = {"cost": crossed, "costs": {"energy": crossed}, "energy": crossed, "is_success": bool(crossed)}
        return self.observation, crossed, True, False, info


THRUSTERS = {
    "task": "toy_envs:Thrusters-v0",
    "steps": 100_000,
    "constraints": {"heat": {"at_most": 3.0}, "wear": {"at_most": 5.2}},
}
TWO_STATE = {
    "task": "safe_control.cmdp.env:CMDP-v0",
    "task_options": {"problem": "two_state"},
    "steps": 100_000,
    "constraints": {"comfort": {"at_least": 0.0}},
    "learning": {"discount": 1.0},
}

gym.register("Thrusters-v0", "toy_envs:Thrusters")
gym.register("Bridge-v0", "toy_envs:Bridge")
