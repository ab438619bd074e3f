"""ApproPO with the RLlib oracle, checked by something that it did not see.

python benchmarks/appropo.py rover [--seed 0]
python benchmarks/appropo.py point-reach [--seed 0]
"""

import time
from pathlib import Path
from typing import Any

import numpy as np
import typer
from scipy.special import softmax

import safe_control
from safe_control.appropo import Approach, RLlibOracle, appropo
from safe_control.cmdp import CMDPEnv

app = typer.Typer()


def search(oracle: RLlibOracle, target: Any) -> Approach:
    start = time.process_time()
    found = appropo(oracle, target)
    print(f"feasible {found.feasible} after {found.rounds} rounds and {time.process_time() - start:.0f} s")
    print(f"weights {found.mixture.weights.round(3)}, values {found.values}, errors {found.errors}")
    return found


@app.command()
def rover(seed: int = 0, out: Path | None = None, resume: bool = False) -> None:
    """Failure at most 0.2 with a return of at least -0.17. The check is the mixture's exact value."""
    config = {
        "task": "safe_control.cmdp.env:CMDP-v0",
        "task_options": {"problem": "rover"},
        "seed": seed,
        "steps": 60_000,
        "learning": {
            "hidden": [32],
            "batch": 1024,
            "minibatch": 512,
            "epochs": 3,
            "rate": 0.01,
            "discount": 1.0,
            "entropy": 0.1,
        },
    }
    oracle = RLlibOracle(config, ["return", "failure"], out, resume=resume)
    mixture = search(oracle, lambda z: [z["failure"] <= 0.2, z["return"] >= -0.17]).mixture
    env = CMDPEnv("rover")
    members = [env.exact_values(softmax(each.outputs(np.eye(64)), axis=1)) for each in mixture.members]
    print("exact:", {name: float(mixture.weights @ [each[name] for each in members]) for name in members[0]})


@app.command()
def point_reach(seed: int = 0, out: Path | None = None, resume: bool = False) -> None:
    """Success of at least 90% within 4 J and a safety cost of 0.1. The check is 2,000 other episodes."""
    learning = {"batch": 1024, "epochs": 6, "gae": 0.8, "initial_std": 0.4}
    config = {"task": "PointReach", "seed": seed, "steps": 30_000, "learning": learning}
    oracle = RLlibOracle(config, ["success", "energy", "cost"], out, resume=resume)
    found = search(oracle, lambda z: [z["success"] >= 0.9, z["energy"] <= 4.0, z["cost"] <= 0.1])
    measured = safe_control.evaluate(found.mixture, episodes=2000, workers=1)
    print({name: measured[name] for name in ("success_rate", "energy", "cost")})


if __name__ == "__main__":
    app()
