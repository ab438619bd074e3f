"""PointReach, CartPoleSwingUp and ArmReach."""

import gc
import math
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import safe_envs  # noqa: F401
from safe_filters import SafetyFilterWrapper
from safe_filters.bullet import pybullet
from safety import POLICIES, attack_task, scripted

TASKS = [("PointReach", {}), ("CartPoleSwingUp", {}), ("ArmReach", {}), ("ArmReach", {"control": "torque"})]
every_task = pytest.mark.parametrize(("name", "options"), TASKS)


def make(name, **options):
    return gym.make(f"SafeControl/{name}-v0", **options)


@every_task
def test_is_a_gymnasium_env_that_renders(name, options):
    with make(name, render_mode="rgb_array", **options) as env:
        check_env(env.unwrapped, skip_render_check=True)
        env.reset(seed=0)
        assert len(np.unique(env.render().reshape(-1, 3), axis=0)) > 4


@every_task
def test_the_quick_way_violates_and_the_filter_keeps_its_success(name, options):
    with make(name, **options) as env:
        raw, filtered = ([scripted(e, seed) for seed in range(6)] for e in (env, SafetyFilterWrapper(env)))
    assert all(info["is_success"] for info in raw + filtered)
    assert sum(info["episode_costs"]["cost"] > 0 for info in raw) >= 3
    assert all(info["episode_costs"]["cost"] == 0 for info in filtered)


@every_task
@pytest.mark.parametrize("policy", POLICIES)
def test_hostile_policies_cause_no_violation(name, options, policy):
    tally = attack_task(name, policy, 2 if name == "ArmReach" else 15, **options)
    assert tally.physics_steps > 0
    assert tally.violating_steps == 0


@every_task
def test_episodes_depend_on_the_seed_alone(name, options):
    with make(name, **options) as first, pickle.loads(pickle.dumps(first.unwrapped)) as second:
        scripted(first, 5)
        first.reset(seed=1)
        second.reset(seed=1)
        for action in np.random.default_rng(0).uniform(-1, 1, (10, *first.action_space.shape)):
            assert first.step(action)[0].tolist() == second.step(action)[0].tolist()


def test_energy_is_work_plus_resistive_loss():
    with make("PointReach") as env:
        env.reset(seed=0)
        start = env.unwrapped.trace()[0]
        energy = sum(env.step([0.5, 0])[-1]["energy"] for _ in range(3))
        assert energy == pytest.approx(2.0 * (env.unwrapped.trace()[0] - start) + 0.1 * 2.0**2 * 0.3)
        assert env.step([-0.1, 0])[-1]["energy"] == pytest.approx(
            0.1 * 0.4**2 * 0.1
        )  # braking regains nothing


def test_a_cost_counts_the_violating_physics_steps():
    with make("CartPoleSwingUp") as env:
        env.reset(seed=0)
        task, speeds = env.unwrapped, []
        for _ in range(5 * task.substeps):
            pybullet.setJointMotorControl2(
                task.body, 0, pybullet.TORQUE_CONTROL, force=15, physicsClientId=task.client
            )
            pybullet.stepSimulation(task.client)
            speeds.append(pybullet.getJointState(task.body, 0, task.client)[1])
        env.reset(seed=0)
        costs = [env.step([1])[-1]["costs"]["speed"] for _ in range(5)]
    assert costs == (np.reshape(speeds, (5, -1)) > 2).mean(axis=1).tolist()
    assert 0 < sum(costs) < 5


def test_mass_friction_and_push_change_the_true_robot():
    with make("PointReach", mass_scale=2.0, friction_scale=3.0) as env:
        env.reset(seed=0)
        env.unwrapped.push = np.array([1.5, 0, 0])
        for _ in range(5):
            env.step([0, 0])
        assert env.unwrapped.state[2] == pytest.approx(1.5 / 3 * (1 - math.exp(-3 / 2 * 0.5)), rel=0.02)


def test_a_dropped_env_frees_its_simulation():
    client = make("PointReach").unwrapped.client
    gc.collect()
    assert not pybullet.isConnected(client)
