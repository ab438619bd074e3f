"""How far an export's actions are from its run's, along the run's own episodes.

python benchmarks/export_agreement.py RUN    # where safe-control[onnx] is installed, and nothing more
"""

import importlib.util
import tempfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import typer

import safe_control
from safe_control.runs import Run


def main(run: Path, episodes: int = 50) -> None:
    print("installed:", {name: bool(importlib.util.find_spec(name)) for name in ("ray", "torch")})
    trained = Run.open(run).policy()
    with tempfile.TemporaryDirectory() as folder:
        safe_control.export(run, folder)
        env, exported = safe_control.load_export(folder, seed=0)
    rng, errors, violating = np.random.default_rng(0), [], 0
    for seed in range(episodes):
        (observation, _), ended = env.reset(seed=seed), False
        while not ended:
            action = exported(observation)
            flat = gym.spaces.flatten(env.observation_space, observation)
            errors.append(np.abs(action - trained.act([flat], trained.noise(rng, 1))[0]).max())
            observation, _, terminated, truncated, info = env.step(action)
            ended, violating = terminated or truncated, violating + info.get("violating_steps", 0)
    print(
        f"largest difference {max(errors):.1e} in {len(errors):,} sampled actions; {violating} violating steps"
    )


if __name__ == "__main__":
    typer.run(main)
