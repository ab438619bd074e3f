"""Env steps a second of PPO training, beside stock RLlib and Stable-Baselines3, on one core.

All have a 64x64 tanh actor, a critic of the same size, batches of 4096, minibatches of 256 and 10 epochs.
Trainers take turns, so that a drifting machine slows them alike.

    python benchmarks/training_speed.py [pendulum] [point] [runners]
"""

import statistics
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module.default_model_config import DefaultModelConfig
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

from safe_control.config import load_config
from safe_control.tasks import Task, task_id
from safe_control.training.cluster import connected
from safe_control.training.session import algorithm_config

BATCH, MINIBATCH, EPOCHS, ROUNDS = 4096, 256, 10, 9
Iteration = Callable[[], object]


def build(task: str, envs: int, mode: str = "unconstrained", runners: int = 0, batch: int = BATCH) -> Any:
    learning = {"envs": envs, "batch": batch, "minibatch": MINIBATCH, "epochs": EPOCHS}
    config = load_config(
        {"task": task, "mode": mode, "learning": learning, "resources": {"runners": runners}}
    )
    return algorithm_config(config, Task.of(config)).build_algo()


def stock_rllib(task: str, envs: int, batch: int = BATCH) -> Iteration:
    return (
        PPOConfig()
        .environment(task_id(task), disable_env_checking=True)
        .env_runners(num_env_runners=0, num_envs_per_env_runner=envs)
        .training(train_batch_size_per_learner=batch, minibatch_size=MINIBATCH, num_epochs=EPOCHS)
        .rl_module(model_config=DefaultModelConfig(fcnet_hiddens=[64, 64], vf_share_layers=False))
        .build_algo()
        .train
    )


def stable_baselines(task: str, envs: int) -> Iteration:
    model = PPO(
        "MlpPolicy", make_vec_env(task, envs), n_steps=BATCH // envs, batch_size=MINIBATCH, n_epochs=EPOCHS
    )
    return partial(model.learn, BATCH, reset_num_timesteps=False)


def race(title: str, iterations: dict[str, Iteration]) -> None:
    """Print each one's median speed, and the first one's speed over it."""
    seconds: dict[str, list[float]] = {name: [] for name in iterations}
    for _ in range(1 + ROUNDS):
        for name, iterate in iterations.items():
            start = time.perf_counter()
            iterate()
            seconds[name].append(time.perf_counter() - start)
    speeds = {name: BATCH / statistics.median(times[1:]) for name, times in seconds.items()}
    print(title)
    for name, speed in speeds.items():
        print(
            f"  {name:24}{speed:8,.0f} steps/s   ratio {next(iter(speeds.values())) / speed:.2f}", flush=True
        )


def pendulum() -> None:
    task = "Pendulum-v1"
    peers = {"stock RLlib": stock_rllib(task, 64), "Stable-Baselines3": stable_baselines(task, 64)}
    race(f"{task}, 64 envs", {"safe-control": build(task, 64).train} | peers)


def point() -> None:
    task = "PointReach"
    others = {"stock RLlib": stock_rllib(task, 16), "filtered": build(task, 16, "filtered").train}
    race(f"{task}, 16 envs", {"safe-control": build(task, 16).train} | others)


def runners() -> None:
    two, one = build("ArmReach", 16, runners=2), build("ArmReach", 16)
    race(
        "ArmReach, sampling",
        {"two cores": partial(two.sample, BATCH), "one core": partial(one.sample, BATCH)},
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    races = {each.__name__: each for each in (pendulum, point, runners)}
    with connected(None):
        for name in sys.argv[1:] or races:
            races[name]()
