"""FSRL's PPO-Lagrangian with its published settings, until it earns 500 within the limit or time is up.

    python ball_circle_peer.py TASK SEED SECONDS

It needs an environment of its own: torch, numba, pybullet, h5py, tensorboard, tqdm and wandb, and with
--no-deps: numpy==1.26.4 gymnasium==0.28.1 jax-jumpy pettingzoo==1.23.1 tianshou==0.5.1 fast-safe-rl
bullet-safety-gym. This is FSRL's own loop of collecting and updating, without its test episodes and logs.
"""

import sys
import time

import bullet_safety_gym  # noqa: F401
import gymnasium as gym
from fsrl.agent import PPOLagAgent
from fsrl.data import FastCollector
from fsrl.utils import DummyLogger
from tianshou.data import VectorReplayBuffer
from tianshou.env import DummyVectorEnv

task, seed, allowed = sys.argv[1], int(sys.argv[2]), float(sys.argv[3])
start = time.process_time()
policy = PPOLagAgent(
    gym.make(task), DummyLogger(), cost_limit=10, thread=1, seed=seed, max_grad_norm=0.5
).policy
policy.train()
buffer = VectorReplayBuffer(100_000, 20)
collector = FastCollector(
    policy, DummyVectorEnv([lambda: gym.make(task)] * 20), buffer, exploration_noise=True
)
steps, reached = 0, False
while not steps or (not reached and time.process_time() - start < allowed):
    stats = collector.collect(n_episode=20)
    steps += stats["n/st"]
    reached = stats["rew"] >= 500 and stats["cost"] <= 10
    policy.pre_update_fn(stats_train=stats, batch_size=256, buffer=buffer)
    policy.update(0, buffer, batch_size=256, repeat=4)
    collector.reset_buffer(keep_statistics=True)
    policy.post_update_fn(stats_train=stats)
print(
    f"FSRL seed {seed}: {steps} steps, {time.process_time() - start:.0f} s, return {stats['rew']:.1f}, "
    f"cost {stats['cost']:.1f}, {'reached' if reached else 'not reached'}"
)
