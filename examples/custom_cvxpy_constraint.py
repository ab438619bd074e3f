"""Add your own cvxpy constraint on the action: a cap on the total force, which a fading battery lowers."""

import cvxpy as cp
import gymnasium as gym
import numpy as np

import safe_envs  # noqa: F401
from safe_filters import ActionConstraint, BarrierFilter, SafetyFilterWrapper


def main(episodes=10):
    env = gym.make("SafeControl/PointReach-v0")
    task = env.unwrapped
    cap = cp.Parameter(name="cap", nonneg=True, value=1.0)
    battery = ActionConstraint(lambda action: cp.norm(action) <= cap, name="battery")
    env = SafetyFilterWrapper(env, BarrierFilter(task.model, [*task.constraints, battery]))

    most_used = cost = 0.0
    for seed, charge in enumerate(np.linspace(1.0, 0.6, episodes)):
        cap.value = charge  # read at every call, with no new compilation
        env.reset(seed=seed)
        done = False
        while not done:
            _, _, done, _, info = env.step(task.steer())  # straight for the goal, hazards or not
            most_used = max(most_used, np.linalg.norm(info["filter"]["action"]) / charge)
            cost += info["cost"]
    env.close()
    print(f"the largest force was {most_used:.1%} of its cap, and the safety cost was {cost}")
    return most_used, cost


if __name__ == "__main__":
    main()
