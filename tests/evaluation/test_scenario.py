import numpy as np
import pytest

from corridor import TASK, Corridor
from safe_control.evaluation.scenario import Scenario, Stress
from safe_control.settings import FilterSettings
from safe_filters import SafetyFilterWrapper


def drive(action, filter=None, **stress):
    """The true and the observed positions in one episode from x = 0."""
    env = Scenario(TASK, {"spread": 0}, filter, Stress(**stress)).make().env
    env.reset(seed=0)
    seen = [(env.step(np.array([action], np.float32))[0][0], env.unwrapped.x) for _ in range(16)]
    return np.transpose(seen)[::-1]


def test_delay_lies_between_the_filter_and_the_motors():
    true, _ = drive(1, FilterSettings(), delay=2)
    assert true[:4].tolist() == [0, 0, 0.125, 0.25]
    assert true.max() == 1 - 0.0625 + 2 * 0.125


def test_noise_reaches_the_agent_and_the_filter():
    true, observed = drive(1, FilterSettings(), noise=0.05)
    assert np.std(observed - true) == pytest.approx(0.05, rel=0.5)
    assert np.std(true[8:]) > 0.01
    assert np.std(drive(1, FilterSettings())[0][8:]) == 0


def test_a_push_keeps_its_bound_and_changes_direction():
    moves = np.diff(drive(0, push=0.5)[0]) * 8
    assert 0.4 < abs(moves).max() <= 0.5
    assert moves.min() < 0 < moves.max()


def test_mass_changes_the_true_robot():
    assert drive(1, mass=2)[0][-1] == 1


def test_noise_is_refused_where_it_would_miss_the_filter():
    with pytest.raises(ValueError, match="filter inside the env"):
        Scenario(lambda: SafetyFilterWrapper(Corridor()), stress=Stress(noise=0.1)).make()
