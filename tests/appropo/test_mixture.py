import numpy as np
import pytest

import safe_control
from safe_control.mixture import Mixture
from safe_control.policy import Policy
from safe_control.tasks import make_env


def constant(action, inputs):
    layer = [np.zeros((inputs, 4))], [np.array([*action, -7.0, -7.0])]
    bounds = np.full(2, -1, np.float32), np.ones(2, np.float32)
    return Policy("gaussian", *layer, np.zeros(inputs), np.ones(inputs), *bounds)


def test_a_saved_mixture_keeps_one_member_for_an_episode_and_can_be_filtered(tmp_path):
    """One member rests, and the other drives into a wall."""
    with make_env("PointReach") as env:
        members = [constant(action, env.observation_space.shape[0]) for action in ([0, 0], [1, 0])]
    folder = Mixture(members, [0.5, 0.5]).save(tmp_path / "mixture")
    free = safe_control.evaluate(folder, "PointReach", episodes=40, out=tmp_path / "free")
    energy = np.genfromtxt(tmp_path / "free/episodes.csv", delimiter=",", names=True)["energy"]
    assert 10 <= (energy < 0.01).sum() <= 30
    assert free["violation_rate"]["mean"] > 0.2
    assert safe_control.evaluate(folder, "PointReach", episodes=10, filter=True)["violating_steps"] == 0


def test_members_are_drawn_by_weight():
    mixture, rng = Mixture("abc", [0.2, 0, 0.8]), np.random.default_rng(0)
    assert mixture.members == ["a", "c"]
    assert np.mean([mixture.draw(rng) == "a" for _ in range(2000)]) == pytest.approx(0.2, abs=0.03)


@pytest.mark.parametrize("weights", [[0.5, 0.4], [1.5, -0.5], [np.nan, 1], [1.0]])
def test_bad_weights_are_refused(weights):
    with pytest.raises(ValueError, match="weights"):
        Mixture("ab", weights)


def test_a_function_cannot_be_saved(tmp_path):
    with pytest.raises(ValueError, match="cannot save a function"):
        Mixture([lambda observation: 0], [1]).save(tmp_path)


def test_a_damaged_or_newer_mixture_is_refused(tmp_path):
    Mixture([np.ones(3)], [1]).save(tmp_path)
    (tmp_path / "members.safetensors").write_bytes(b"cut")
    with pytest.raises(ValueError, match="damaged"):
        Mixture.load(tmp_path)
    (tmp_path / "mixture.json").write_text('{"format": 2}')
    with pytest.raises(ValueError, match="format 1"):
        Mixture.load(tmp_path)
