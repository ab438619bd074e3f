import csv
import json
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

import safe_control
from corridor import TASK, Brake, Corridor, full_speed, steady_policy, store_run
from safe_control.mixture import Mixture

FROM_ZERO = {"task_options": {"spread": 0}, "episodes": 10}


def test_every_figure_of_a_run_into_the_wall():
    summary = safe_control.evaluate(full_speed, TASK, **FROM_ZERO)
    means = {name: summary[name]["mean"] for name in ("return", "energy", "cost", "energy_per_success")}
    assert means == pytest.approx({"return": 16, "energy": 16, "cost": 8, "energy_per_success": 16})
    assert summary["violation_rate"] == pytest.approx({"mean": 1, "low": 0.025**0.1, "high": 1})
    assert summary["costs"]["wall"]["mean"] == pytest.approx(summary["cvar"]["wall"]["mean"]) == 8
    assert summary["violating_steps"] == 10 * 8 * 2
    wall = summary["violations"]["wall"]
    assert (wall["worst_depth"], wall["duration"]["max"], wall["time_to_first"]["min"]) == (1, 4, 4.5)
    assert summary["filter"] is None


def test_energy_per_success_is_uncertain_even_if_every_episode_succeeded():
    summary = safe_control.evaluate(full_speed, TASK, **FROM_ZERO)
    assert summary["energy_per_success"]["high"] == pytest.approx(16 / summary["success_rate"]["low"])


def test_the_filter_is_counted_and_timed():
    summary = safe_control.evaluate(full_speed, TASK, filter=True, **FROM_ZERO)
    assert summary["violation_rate"]["mean"] == 0
    assert summary["violations"]["wall"]["smallest_margin"] == 0.0625
    activity = summary["filter"]
    assert (activity["intervention_rate"]["mean"], activity["corrected"], activity["fallback"]) == (
        9 / 16,
        90,
        0,
    )
    assert 0 < activity["latency_us"]["p50"] <= activity["latency_us"]["p99"] <= activity["latency_us"]["max"]


def test_what_an_env_does_not_give_is_none():
    summary = safe_control.evaluate("random", "Pendulum-v1", episodes=2)
    assert [summary[name] for name in ("success_rate", "violation_rate", "energy", "cost")] == [None] * 4
    assert summary["return"]["mean"] < 0


def test_a_run_brings_its_task_filter_and_budgets(tmp_path):
    store_run(tmp_path, "filtered", 0, 0.9, filter={"options": {"gap": 0.125}, "correction_penalty": 100})
    summary = safe_control.evaluate(tmp_path, episodes=40)
    assert summary["violations"]["wall"]["smallest_margin"] == pytest.approx(0.125)
    assert summary["return"]["mean"] > 0  # without training's penalty
    assert summary["budgets"]["wall"]["met"] is True
    assert safe_control.evaluate(tmp_path, episodes=40, filter=False)["budgets"]["wall"]["met"] is False


def test_a_conditioned_policy_answers_to_the_limit_that_it_is_given(tmp_path):
    constraints = {"energy": {"at_most": 4, "conditioned": [1, 8]}}
    store_run(tmp_path, "lagrangian", 0, 0, algorithm="value_constrained", constraints=constraints)
    inputs = {"observation_mean": np.zeros(3), "observation_std": np.ones(3), "threshold_range": [1, 8]}
    an_eighth_of_the_limit = replace(steady_policy(0), weights=[np.outer([0, 0, 1 / 8], [1, 0])], **inputs)
    an_eighth_of_the_limit.save(tmp_path / "policy.safetensors")
    for threshold, limit, met in ((None, 4, True), (2, 2, True), (6, 6, False)):
        budget = safe_control.evaluate(tmp_path, threshold=threshold, deterministic=True, episodes=2)[
            "budgets"
        ]["energy"]
        assert (budget["limit"], budget["mean"], budget["met"]) == (limit, limit**2 / 4, met)


def test_a_policy_samples_unless_told_not_to():
    policy = steady_policy(0.25, std=0.1)
    sampled = safe_control.evaluate(policy, TASK)["energy"]
    assert sampled["low"] < 16 * (0.25**2 + 0.1**2) < sampled["high"]
    assert safe_control.evaluate(policy, TASK, deterministic=True)["energy"]["mean"] == 1


def test_a_mixture_draws_one_member_for_each_episode():
    mixture = Mixture([steady_policy(1.0), steady_policy(0.0)], [0.3, 0.7])
    summary = safe_control.evaluate(mixture, TASK, deterministic=True, episodes=300)
    assert summary["success_rate"]["low"] < 0.3 < summary["success_rate"]["high"]
    assert summary["energy"]["mean"] == pytest.approx(16 * summary["success_rate"]["mean"])


def test_a_function_with_state_sees_one_episode_at_a_time():
    class Dash:
        def reset(self):
            self.steps = 0

        def __call__(self, observation):
            self.steps += 1
            return np.array([self.steps <= 3], np.float32)

    assert safe_control.evaluate(Dash(), TASK, episodes=20)["return"] == {"mean": 3, "low": 3, "high": 3}


def test_the_callers_own_env_and_filter_are_used_and_left_open(monkeypatch):
    env = Corridor()
    monkeypatch.setattr(env, "close", lambda: pytest.fail("closed"))
    summary = safe_control.evaluate(steady_policy(1.0), env, filter=Brake(env, 0.1), episodes=5)
    assert summary["violations"]["wall"]["smallest_margin"] == pytest.approx(0.1)


def test_copies_of_an_env_that_share_a_simulation_are_not_batched():
    shared, policy = Corridor(), steady_policy(0.5)
    expected = safe_control.evaluate(policy, TASK, episodes=20, envs=8)["energy"]
    assert safe_control.evaluate(policy, lambda: shared, episodes=20)["energy"] == pytest.approx(expected)
    with pytest.raises(ValueError, match="separate envs"):
        safe_control.evaluate(policy, lambda: shared, envs=8)


def test_a_filter_cannot_be_shared_with_envs_that_it_does_not_read():
    with pytest.raises(ValueError, match="function that makes the filter"):
        safe_control.evaluate(full_speed, TASK, filter=Brake(gym.make(TASK), 0.1))


def test_results_are_saved_once(tmp_path):
    summary = safe_control.evaluate("corridor:full_speed", TASK, episodes=3, out=tmp_path)
    assert json.loads((tmp_path / "summary.json").read_text()) == summary
    assert [row["return"] for row in csv.DictReader((tmp_path / "episodes.csv").open())] == ["16.0"] * 3
    with pytest.raises(FileExistsError):
        safe_control.evaluate("random", TASK, out=tmp_path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"task": None}, "give --task"),
        ({"task": "Nowhere"}, "unknown task 'Nowhere'"),
        ({"policy": "missing"}, "missing does not exist"),
        ({"policy": "corridor:missing"}, "cannot find corridor:missing"),
        ({"policy": steady_policy(0), "task": "PointReach"}, "actions have shape"),
        ({"episodes": 0}, "episodes must be"),
        ({"workers": 0}, "workers must be"),
        ({"stress": {"wind": 1}}, "unknown key 'wind'"),
        ({"stress": {"friction": 2}}, "friction_scale"),
        ({"task": "Pendulum-v1", "filter": True}, "no filter of its own"),
        ({"task": "Pendulum-v1", "require": "violation_rate<0.1"}, "cannot require 'violation_rate'"),
        ({"filter": "yes"}, "filter must be"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        safe_control.evaluate(**{"policy": "random", "task": TASK} | arguments)
