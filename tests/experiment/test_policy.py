from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

from safe_control.policy import Policy


@pytest.fixture
def policy():
    rng = np.random.default_rng(0)
    weights, biases = (
        [rng.normal(size=(3, 5)), rng.normal(size=(5, 4))],
        [rng.normal(size=5), rng.normal(size=4)],
    )
    low, high = np.array([0, -np.inf], np.float32), np.array([4, np.inf], np.float32)
    return Policy(
        "gaussian", weights, biases, rng.normal(size=3), np.full(3, 2.0), low, high, "tanh", [0.0, 1.0]
    )


def test_only_bounded_actions_are_scaled_and_clipped(policy):
    assert policy.to_actions(np.array([[0.5, 0.5], [-3, -3]])).tolist() == [[3, 0.5], [0, -3]]


def test_choices_follow_the_softmax(policy):
    policy = replace(policy, distribution="categorical", low=np.array(1), high=np.array(4))
    actions = policy.act(np.zeros((40_000, 3)), policy.noise(np.random.default_rng(0), 40_000))
    assert np.bincount(actions, minlength=5)[1:] / 40_000 == pytest.approx(
        softmax(policy.outputs(np.zeros(3))), abs=0.01
    )


def test_fixing_the_threshold_equals_observing_it(policy):
    assert policy.at(0.7).act([[1.0, 2.0]]) == pytest.approx(policy.act([[1.0, 2.0, 0.7]]))
    with pytest.raises(ValueError, match="outside the trained range"):
        policy.at(1.5)


def test_a_saved_policy_acts_alike_and_a_truncated_one_is_named(policy, tmp_path):
    path = tmp_path / "policy"
    policy.save(path)
    assert (Policy.load(path).act(np.eye(3), 0.3) == policy.act(np.eye(3), 0.3)).all()
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(ValueError, match="damaged or cut short"):
        Policy.load(path)
