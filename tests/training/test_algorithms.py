"""Each algorithm on problems whose answer is known."""

import numpy as np
import pytest
from scipy.special import softmax

from safe_control.training import train
from toy_envs import THRUSTERS, Thrusters

BRIDGE = {
    "task": "toy_envs:Bridge-v0",
    "steps": 12_000,
    "learning": {"batch": 256, "minibatch": 64, "epochs": 4, "hidden": [16]},
}
WINDS = np.random.default_rng(0).uniform([1, 0, 0, 0], [1, 0, 1, 1], size=(2000, 4))


def crossing(run, threshold=None):
    return softmax(run.policy(threshold).outputs(WINDS), axis=1)[:, 1].mean()


def test_the_default_ends_at_the_optimum_with_two_constraints_in_any_units(tmp_path):
    changes = ["task_options.unit=1e4", "constraints.heat.at_most=3e4", "constraints.wear.at_most=5.2e-4"]
    run = train(THRUSTERS, tmp_path, overrides=changes)
    assert Thrusters.expected(run.policy()) == pytest.approx([Thrusters.OPTIMUM, 3.0, 5.2], rel=0.03)


@pytest.mark.parametrize("algorithm", ["ppo", "rcpo", "cpo"])
def test_a_chance_is_met_by_randomising(tmp_path, algorithm):
    constraints = {"cost": {"at_most": 0.3, "measure": "chance"}}
    run = train(BRIDGE | {"algorithm": algorithm, "constraints": constraints}, tmp_path)
    assert crossing(run) == pytest.approx(0.3, abs=0.06)


def test_least_energy_above_a_floor_for_each_conditioned_floor(tmp_path):
    floors = {"success": {"at_least": 0.5, "conditioned": [0.2, 0.8]}}
    config = BRIDGE | {"algorithm": "value_constrained", "objective": {"energy": -1}, "constraints": floors}
    run = train(config, tmp_path, overrides=["steps=40000", "learning.batch=512"])
    assert [crossing(run, floor) for floor in (0.25, 0.5, 0.75)] == pytest.approx([0.25, 0.5, 0.75], abs=0.07)


def test_a_per_state_limit_holds_in_each_state(tmp_path):
    """Limited on average only, the policy would spend all its heat on the step that pays the most."""
    config = {"task": "toy_envs:Thrusters-v0", "task_options": {"first_pay": 5.0}, "steps": 30_000}
    heat = {"at_most": 0.75, "measure": "mean", "per_state": True}
    learning = {"batch": 512, "epochs": 4, "hidden": [16], "discount": 0.0, "initial_std": 0.3}
    run = train(
        config | {"algorithm": "value_constrained", "constraints": {"heat": heat}, "learning": learning},
        tmp_path,
    )
    heats = (run.policy().act(np.arange(4)[:, None] / 4) ** 2).sum(axis=1)
    assert 0.3 < heats[0] < 0.95


def test_sac_earns_within_its_budgets(tmp_path):
    learning = {"batch": 256, "minibatch": 64, "epochs": 10, "hidden": [32, 32]}
    run = train(THRUSTERS | {"algorithm": "sac", "steps": 12_000, "learning": learning}, tmp_path)
    earned, heat, wear = Thrusters.expected(run.policy())
    assert earned > 0.8 * Thrusters.OPTIMUM and heat < 3.3 and wear < 5.7
