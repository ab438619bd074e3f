"""What RLlib users do: stock algorithms behind the filter, checkpoints and Tune."""

import gymnasium as gym
import pytest
import torch
from ray import tune
from ray.rllib.algorithms.ppo import PPOConfig

from safe_control import training
from safe_control.training import LagrangianPPOConfig, SafetyMetrics
from safe_control.training.cluster import connected
from safe_filters import SafetyFilterWrapper


@pytest.fixture(scope="module", autouse=True)
def local_ray():
    with connected(None):
        yield


def test_stock_ppo_trains_behind_the_filter_and_logs_costs(tmp_path, monkeypatch):
    monkeypatch.setattr("ray.tune.trainable.trainable.DEFAULT_STORAGE_PATH", str(tmp_path))
    tune.register_env("safe", lambda _: SafetyFilterWrapper(gym.make("safe_envs:SafeControl/PointReach-v0")))
    config = PPOConfig().environment("safe").callbacks(SafetyMetrics).env_runners(num_env_runners=0)
    algorithm = config.training(train_batch_size_per_learner=256, num_epochs=1).build_algo()
    safety = algorithm.train()["env_runners"]["safety"]
    algorithm.stop()
    assert safety["violation_rate"] == safety["cost"] == 0
    assert safety["energy"] > 0 and 0 < safety["intervention_rate"] < 1


def test_tune_searches_over_a_budget(tmp_path):
    config = LagrangianPPOConfig().environment("toy_envs:Thrusters-v0")
    config.training(
        constraints={"heat": {"at_most": tune.grid_search([0.1, 99.0])}}, train_batch_size_per_learner=256
    )
    results = tune.Tuner(
        config.algo_class,
        param_space=config,
        tune_config=tune.TuneConfig(max_concurrent_trials=1),
        run_config=tune.RunConfig(storage_path=str(tmp_path), stop={"training_iteration": 1}, verbose=0),
    ).fit()
    assert [result.metrics["safe_control"]["multipliers.heat"] > 0 for result in results] == [True, False]


@pytest.mark.parametrize("name", training.ALGORITHMS.values())
def test_rllibs_own_checkpoints_keep_the_policy_and_multipliers(tmp_path, name):
    config = getattr(training, f"{name}Config")().environment("toy_envs:Thrusters-v0")
    config.training(constraints={"heat": {"at_most": 0.1}}, train_batch_size_per_learner=256, num_epochs=1)
    algorithm = config.build_algo()
    assert algorithm.train()["num_env_steps_sampled_lifetime"] == 256
    restored = getattr(training, name).from_checkpoint(algorithm.save_to_path(tmp_path))
    assert restored.budgets.multipliers.values == algorithm.budgets.multipliers.values > 0
    outputs = restored.get_module().forward_inference({"obs": torch.tensor([[0.5]])})["action_dist_inputs"]
    assert outputs.detach().numpy() == pytest.approx(algorithm.policy.outputs([[0.5]]), abs=1e-6)
    assert restored.train()["safe_control"]["steps"] == 512
