import itertools

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import safe_envs  # noqa: F401
from safe_filters import SafetyFilterWrapper

TASKS = ["SafeControl/Ball1D-v0", "SafeControl/Ball3D-v0"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("task", TASKS)
def test_is_a_gymnasium_env(task):
    check_env(gym.make(task).unwrapped)


def test_leaving_the_box_costs_and_ends_the_episode():
    env = gym.make(TASKS[1])
    env.reset(seed=0, options={"start": [1, 0, 0]})
    *_, terminated, _, info = env.step([1, 0, 0])
    assert (terminated, info["cost"]) == (False, 0)
    assert info["energy"] == pytest.approx(0.5 + 0.05)
    *_, terminated, _, info = env.step([1, 0, 0])
    assert (terminated, info["costs"]["x_high"], info["violating_steps"]) == (True, 1, 1)
    assert info["margins"]["x_high"] == pytest.approx(-0.05)
    assert (info["episode_costs"]["cost"], info["episode_costs"]["energy"]) == pytest.approx((1, 0.6))


@pytest.mark.parametrize("task", TASKS)
def test_following_the_target_succeeds_behind_the_filter(task):
    env = SafetyFilterWrapper(gym.make(task))
    env.reset(seed=1)
    targets, rewards = set(), []
    for step in range(300):
        targets.add(tuple(env.unwrapped.target))
        _, reward, terminated, _, info = env.step(env.unwrapped.steer())
        rewards.append(reward)
        assert terminated == (step == 299)
        assert info["filter"]["status"] == "unchanged"
    assert info["is_success"]
    assert len(targets) == 15
    assert np.mean(rewards) > 0.85


@pytest.mark.parametrize("kind", ["barrier", "predictive", "learned"])
def test_filters_hold_every_corner(kind):
    env = gym.make(TASKS[1])
    env = SafetyFilterWrapper(env, env.unwrapped.make_filter(kind))
    env.reset(seed=2)
    for corner in itertools.product([-1.0, 1.0], repeat=3):
        for _ in range(15):
            info = env.step(np.array(corner))[4]
            assert min(info["margins"].values()) >= 0.1
            assert info["filter"]["status"] in ("unchanged", "corrected")
        np.testing.assert_allclose(env.unwrapped.position, 0.5 + 0.4 * np.array(corner), atol=0.02)


def test_an_unknown_filter_is_named():
    with pytest.raises(ValueError, match="'magic'; choose from barrier, predictive, learned"):
        gym.make(TASKS[0]).unwrapped.make_filter("magic")
