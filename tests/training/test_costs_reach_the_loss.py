"""Known costs, followed from the env's info to the returns that the losses get."""

import gymnasium as gym
import numpy as np
import pytest

from safe_control.training import LagrangianPPOConfig
from safe_control.training.ppo import PPOLearner, advantages

STEPS, ENVS, BATCHES = 5, 2, 3


class Counter(gym.Env):
    """Step k of its life costs k and leads to observation k. Episodes end or are cut off in turn."""

    observation_space = gym.spaces.Box(-99.0, 99.0, (1,))
    action_space = gym.spaces.Discrete(2)

    def __init__(self, context):
        self.length, self.count = 3 + context.vector_index, 0

    def reset(self, *, seed=None, options=None):
        return np.array([-1.0], np.float32), {"cost": 1000.0}

    def step(self, action):
        self.count += 1
        episodes, rest = divmod(self.count, self.length)
        ended, cut = (rest == 0 and episodes % 2 == parity for parity in (0, 1))
        info = {"cost": float(self.count), "costs": {"late": float(rest != 1)}}
        return np.array([self.count], np.float32), 0.5, ended, cut, info


def follow(constraints, **training):
    """Return each iteration's rollout, batch and metrics."""
    seen = []

    class Spy(PPOLearner):
        def prepare(self, rollout):
            seen.append((rollout, super().prepare(rollout)))
            return seen[-1][1]

    algorithm = (
        LagrangianPPOConfig()
        .environment(Counter)
        .env_runners(num_envs_per_env_runner=ENVS)
        .learners(learner_class=Spy)
        .training(
            constraints=constraints, train_batch_size_per_learner=STEPS * ENVS, minibatch_size=5, **training
        )
        .build_algo()
    )
    rows = [algorithm.train()["safe_control"] for _ in range(BATCHES)]
    return *zip(*seen, strict=True), rows


def test_each_cost_is_the_target_of_its_own_step_once():
    _, batches, rows = follow({"cost": {"at_most": 1}}, gamma=0.0)
    returns = np.concatenate([batch.returns for batch in batches]).reshape(-1, ENVS, 2)
    assert returns[..., 0] == pytest.approx(np.full((15, 2), 0.5))
    assert pytest.approx(np.tile(np.arange(1, 16), (2, 1))) == -returns[..., 1].T
    # The second batch ends steps 4-6 and 7-9 of one env and 5-8 of the other.
    assert rows[1]["constraints.cost"] == pytest.approx((15 + 24 + 26) / 3)


def test_returns_bootstrap_at_truncation_and_borders_but_not_at_termination():
    rollout = follow({"cost": {"at_most": 1}}, gamma=1.0)[0][1]
    next_values = 100.0 * rollout.successors
    values = 100.0 * rollout.observations
    returns = (advantages(rollout, values, next_values, gae=1.0) + values)[:, 0, 1]
    # Step 6 ends an episode, 9 is cut off at observation 9, and 10 is the batch's last.
    assert returns.tolist() == [-6, -24 + 900, -17 + 900, -9 + 900, -10 + 1000]


def test_discounts_and_chances_carry_over_borders():
    rollouts, _, _ = follow(
        {
            "cost": {"at_most": 1, "measure": "discounted", "discount": 0.5},
            "late": {"at_most": 0.5, "measure": "chance"},
            "floor": {"signal": "cost", "at_least": 2, "measure": "mean"},
        }
    )
    rewards, weights = (
        np.concatenate([getattr(r, key) for r in rollouts])[:12, 1] for key in ("rewards", "weights")
    )
    assert weights[:, 1].tolist() == [1, 0.5, 0.25, 0.125] * 3
    assert (rewards * weights)[:, 2].tolist() == [0, -1, 0, 0] * 3
    assert rewards[:, 3].tolist() == list(range(-1, 11))
