"""A task of one step whose trade-off is known: success with chance p costs 4 p^2 joules."""

import gymnasium as gym
import numpy as np

EXPERIMENT = {
    "task": "throw:Throw-v0",
    "steps": 4096,
    "episodes": 400,
    "learning": {"hidden": [8], "batch": 128, "minibatch": 128, "epochs": 4, "rate": 0.02},
}


class Throw(gym.Env):
    """A throw harder than 0.7 is a violation."""

    observation_space = action_space = gym.spaces.Box(-1.0, 1.0, (1,), np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros(1, np.float32), {}

    def step(self, action):
        chance = (float(action[0]) + 1) / 2
        energy, success = 4 * chance**2, self.np_random.random() < chance
        info = {
            "is_success": success,
            "cost": float(chance > 0.7),
            "energy": energy,
            "costs": {"energy": energy},
        }
        return np.zeros(1, np.float32), chance, True, False, info


gym.register("Throw-v0", entry_point=Throw)
