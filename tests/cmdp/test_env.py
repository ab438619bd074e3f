from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import safe_control
from safe_control.cmdp import CMDPEnv, evaluate, solve
from safe_control.cmdp.examples import rover, two_state
from safe_control.mixture import Mixture


@pytest.mark.parametrize("problem", ["two_state", "rover"])
def test_it_passes_the_checker(problem):
    check_env(gym.make("safe_control.cmdp.env:CMDP-v0", problem=problem).unwrapped, skip_render_check=True)


@pytest.mark.parametrize(
    ("cmdp", "policy"),
    [
        (replace(rover(), discount=0.9), np.tile([0, 0.5, 0.5, 0], (64, 1))),
        (
            replace(two_state(), discount=0.8, discounts={"comfort": 0.3}),
            Mixture([np.array([1.0, 0, 1]), np.array([0.0, 1, 1])], [0.4, 0.6]),
        ),
    ],
    ids=["terminal states", "a mixture and two discounts"],
)
def test_sums_over_episodes_estimate_the_exact_values(cmdp, policy):
    env = CMDPEnv(cmdp)
    measured = safe_control.evaluate(policy, env, episodes=600)
    for name, value in evaluate(cmdp, policy).items():
        estimate = measured["costs"][name]
        assert estimate["mean"] == pytest.approx(value, abs=estimate["high"] - estimate["low"])
    assert measured["return"] == measured["costs"][cmdp.maximize]


def test_an_unavailable_action_acts_as_the_first():
    env = CMDPEnv("two_state")
    table = np.array([[1 / 3, 1 / 3, 1 / 3], [1, 0, 0]])
    assert env.exact_values(table) == pytest.approx(solve("two_state").values)
    env.reset(seed=0)
    with pytest.raises(ValueError, match="Discrete"):
        env.step(-1)
