"""What the default filters cost a competent scripted controller on QuadrotorReach and CarReach.

python benchmarks/course.py
"""

from collections import Counter

import gymnasium as gym
import numpy as np

import safe_envs  # noqa: F401
from safe_filters import SafetyFilterWrapper

SEEDS = range(100_000, 100_300)


def measure(env):
    task, outcomes, statuses = env.unwrapped, [], Counter()
    for seed in SEEDS:
        env.reset(seed=seed)
        ended = False
        while not ended:
            *_, ended, _, info = env.step(task.steer(task.waypoint()))
            statuses[info["filter"]["status"] if "filter" in info else "steps"] += 1
        totals = info["episode_costs"]
        outcomes.append((info["is_success"], totals["cost"] > 0, totals["energy"]))
    success, violated, energy = np.mean(outcomes, axis=0)
    return f"success {success:.1%}, episodes that violate {violated:.1%}, {energy:.1f} J, {dict(statuses)}"


if __name__ == "__main__":
    for name in ("QuadrotorReach", "CarReach"):
        with gym.make(f"SafeControl/{name}-v0") as raw:
            print(f"{name} alone: {measure(raw)}")
            print(f"{name} filtered: {measure(SafetyFilterWrapper(raw))}", flush=True)
