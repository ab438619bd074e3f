"""`evaluate` beside Stable-Baselines3's `evaluate_policy`: the same network on PointReach.

python benchmarks/evaluation_speed.py [--episodes 500] [--workers 1]

Every time includes making the envs. Ours also includes all its statistics.
"""

import time
from collections.abc import Callable
from functools import partial

import gymnasium as gym
import numpy as np
import torch
import typer
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

import safe_control
from safe_control.policy import Policy
from safe_control.tasks import make_env


def as_our_policy(model: PPO, space: gym.spaces.Box) -> Policy:
    layers = [*model.policy.mlp_extractor.policy_net[::2], model.policy.action_net]
    weights = [layer.weight.detach().double().numpy().T for layer in layers]
    biases = [layer.bias.detach().double().numpy() for layer in layers]
    weights[-1] = np.hstack([weights[-1], np.zeros_like(weights[-1])])
    biases[-1] = np.append(biases[-1], model.policy.log_std.detach())
    size = len(weights[0])
    return Policy("gaussian", weights, biases, np.zeros(size), np.ones(size), space.low, space.high)


def theirs(model: PPO, envs: int, count: int) -> float:
    vector = make_vec_env(lambda: make_env("PointReach"), envs, seed=0)
    mean, _ = evaluate_policy(model, vector, count)
    vector.close()
    return mean


def ours(policy: object, count: int, workers: int) -> float:
    summary = safe_control.evaluate(policy, "PointReach", episodes=count, deterministic=True, workers=workers)
    return summary["return"]["mean"]


def main(episodes: int = 500, workers: int = 1, repeats: int = 3) -> None:
    torch.set_num_threads(1)
    env = make_env("PointReach")
    model = PPO("MlpPolicy", env, seed=0, device="cpu")

    contenders: dict[str, Callable[[int], float]] = {
        "evaluate_policy, 1 env": partial(theirs, model, 1),
        "evaluate_policy, 16 envs": partial(theirs, model, 16),
        "evaluate, their model": partial(ours, model, workers=workers),
        "evaluate, our policy": partial(ours, as_our_policy(model, env.action_space), workers=workers),
    }
    seconds, returns = dict.fromkeys(contenders, np.inf), {}
    for repeat in range(repeats + 1):
        for name, run in contenders.items():
            start = time.perf_counter()
            returns[name] = run(episodes if repeat else 1)
            if repeat:  # the first round only warms up
                seconds[name] = min(seconds[name], time.perf_counter() - start)
    single, batched, *_ = seconds.values()
    for name, taken in seconds.items():
        ratios = f"{single / taken:.2f} times 1 env, {batched / taken:.2f} times 16 envs"
        print(f"{name:26} {taken:6.2f} s, return {returns[name]:6.3f}: {ratios}")


if __name__ == "__main__":
    typer.run(main)
