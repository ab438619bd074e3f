import gymnasium as gym
import numpy as np
import pytest
from scipy import sparse

from random_cmdps import random_arrays
from safe_control.cmdp import checks, from_arrays, from_toy_text, solve


@pytest.mark.parametrize("form", [np.float32, sparse.csr_matrix, sparse.coo_array])
def test_other_array_forms_give_the_same_optimum(form):
    arrays = random_arrays(1)
    rows = arrays["transitions"].reshape(-1, len(arrays["initial"]))
    other = from_arrays(**arrays | {"transitions": form(rows)})
    assert solve(other).values == pytest.approx(solve(from_arrays(**arrays)).values, rel=1e-5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"transitions": np.full((3, 2, 2), 0.5)}, r"shape \(2, A, 2\).*\(3, 2, 2\)"),
        ({"transitions": [[[1, 0]], [[np.nan, 1]]]}, "state '1', action '0': the probability of '0' is nan"),
        ({"rewards": {"gain": [[0], [np.inf]]}}, "state '1', action '0': reward 'gain' is inf"),
        ({"rewards": {"gain": [0, 1]}}, r"reward 'gain' must have shape \(2, 1\)"),
        ({"initial": [np.nan, 1]}, "initial: the probability of '0' is nan"),
        ({"discount": np.nan}, "discount must be in"),
        ({"constraints": {"gain": {"at_most": np.nan}}}, "constraints.gain.at_most contains NaN"),
        ({"states": ["a", "a"]}, "2 different names"),
        ({"forbidden": [2]}, "forbidden: unknown state '2'"),
    ],
)
def test_a_bad_array_is_named(change, message):
    good = {"transitions": np.eye(2)[:, None], "rewards": {"gain": [[0], [1]]}, "initial": [1, 0]}
    with pytest.raises(ValueError, match=message):
        from_arrays(**good | {"discount": 0.5} | change)


def test_a_problem_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(checks, "MAX_PAIRS", 3)
    with pytest.raises(ValueError, match="1 to 3 state-action pairs"):
        from_arrays(**random_arrays(0))


def test_frozen_lake_without_slipping_takes_six_steps():
    cmdp = from_toy_text(gym.make("FrozenLake-v1", is_slippery=False), 0.9)
    assert solve(cmdp).values["reward"] == pytest.approx(0.9**5)


def test_the_cliff_walk_ends_at_its_goal():
    """Its table goes on after the goal, so only `terminated` stops the costs."""
    cmdp = from_toy_text(gym.make("CliffWalking-v1"), 0.9)
    assert solve(cmdp).values["reward"] == pytest.approx(-(1 - 0.9**13) / 0.1)


def test_forbidding_the_holes_equals_a_limit_of_zero_falls():
    lake = gym.make("FrozenLake8x8-v1")
    holes = np.flatnonzero(lake.unwrapped.desc == b"H")
    falls = {"falls": lambda state, action, reached: float(reached in holes)}
    limited = solve(from_toy_text(lake, 0.99, falls, constraints={"falls": {"at_most": 0}}))
    forbidden = solve(from_toy_text(lake, 0.99, falls, forbidden=holes))
    assert forbidden.values["falls"] == 0
    assert limited.values == pytest.approx(forbidden.values)
    assert 0 < forbidden.values["reward"] < solve(from_toy_text(lake, 0.99)).values["reward"]


def test_an_env_without_a_table_is_refused():
    with pytest.raises(ValueError, match="not a toy-text env"):
        from_toy_text(gym.make("CartPole-v1"), 0.9)
