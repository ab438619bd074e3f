"""Train a Stable-Baselines3 agent with no filter, then protect it without training again."""

import gymnasium as gym
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

import safe_envs  # noqa: F401
from safe_filters import SafetyFilterWrapper

TASK = "SafeControl/PointReach-v0"


def evaluate(agent, env, episodes):
    """Return the share of episodes that succeed, and the share that violate a constraint."""
    successes = violations = 0
    for seed in range(1000, 1000 + episodes):
        observation, _ = env.reset(seed=seed)
        done = False
        while not done:
            observation, _, terminated, truncated, info = env.step(
                agent.predict(observation, deterministic=True)[0]
            )
            done = terminated or truncated
        successes += info["is_success"]
        violations += info["episode_costs"]["cost"] > 0
    env.close()
    return successes / episodes, violations / episodes


def main(steps=20_000, episodes=50):
    envs = make_vec_env(lambda: gym.make(TASK), n_envs=8, seed=0)
    agent = PPO(
        "MlpPolicy", envs, n_steps=64, batch_size=256, learning_rate=3e-3, gamma=0.9, seed=0, device="cpu"
    )
    agent.learn(steps)
    envs.close()

    alone = evaluate(agent, gym.make(TASK), episodes)
    protected = evaluate(agent, SafetyFilterWrapper(gym.make(TASK)), episodes)
    for name, (success, violation) in ("alone", alone), ("protected", protected):
        print(f"{name}: {success:.0%} of episodes succeed, {violation:.0%} violate")
    return alone, protected


if __name__ == "__main__":
    main()
