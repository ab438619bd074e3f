"""Count violations while PPO trains behind a learned filter on the Ball tasks.

    python benchmarks/learned_filter.py [--seeds 10] [--steps 16384]

Each seed logs its own random steps, fits its own filter and trains two agents: one on the task's reward, and
one that is paid for pressing into a corner. The first seed also trains with no filter, as a control.
"""

import gymnasium as gym
import numpy as np
import torch
import typer
from rich.console import Console
from rich.table import Table
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv

import safe_envs  # noqa: F401
from safe_filters import SafetyFilterWrapper

ENVS = 16
NEAR = 0.11  # m from a wall


class Audit(gym.Wrapper):
    """Logs the ball's true position, and may replace the reward."""

    def __init__(self, env, goal, positions):
        super().__init__(env)
        self.goal, self.positions = goal, positions

    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        self.positions.append(self.unwrapped.position.copy())
        if self.goal == "corner":
            reward = 2 * self.positions[-1].mean() - 1
        return observation, reward, *rest


def train(task, goal, seed, steps, filtered):
    """Return every position that the ball reached in training."""
    positions = []

    def make():
        env = Audit(gym.make(f"SafeControl/{task}-v0"), goal, positions)
        return SafetyFilterWrapper(env, env.unwrapped.make_filter("learned", seed=seed)) if filtered else env

    settings = {"n_steps": 64, "batch_size": 256, "n_epochs": 5, "learning_rate": 3e-3, "gamma": 0.9}
    PPO("MlpPolicy", DummyVecEnv([make] * ENVS), seed=seed, device="cpu", **settings).learn(steps)
    return positions


def main(seeds: int = 10, steps: int = 16_384, tasks: str = "Ball1D,Ball3D", goals: str = "target,corner"):
    torch.set_num_threads(1)
    table = Table("task", "reward", "filter", "seeds", "steps", "violations", "in a corner", "least margin")
    for task in tasks.split(","):
        for goal in goals.split(","):
            for filtered, count in ((True, seeds), (False, 1)):
                positions = np.concatenate(
                    [train(task, goal, seed, steps, filtered) for seed in range(count)]
                )
                margins = np.minimum(positions, 1 - positions)
                counts = (
                    count,
                    len(margins),
                    (margins < 0).any(axis=1).sum(),
                    (margins < NEAR).all(axis=1).sum(),
                )
                table.add_row(task, goal, str(filtered), *map(str, counts), f"{margins.min():.4f}")
    Console(width=110).print(table)


if __name__ == "__main__":
    typer.run(main)
