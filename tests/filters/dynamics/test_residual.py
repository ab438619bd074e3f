import numpy as np
import pytest

from own_systems import attack, jitted_rail, jitted_slide, slide
from safe_filters import BarrierFilter, Dynamics, Margin

SUBSTEPS = 4


def worn(state, action, *_):
    """The true system: a weaker drive, on a slope, with drag."""
    return slide(state, 0.6 * action, np.array([0.1 - 0.05 * state[1] * abs(state[1])]), 1.0)


def transitions(count, seed, noise=0.0):
    rng, true = (
        np.random.default_rng(seed),
        Dynamics(lambda x, u: worn(x, u), -1, 1, [0, 0], substeps=SUBSTEPS),
    )
    states, actions = rng.uniform(-1, 1, (count, 2)) * [1, 2], rng.uniform(-1, 1, (count, 1))
    return states, actions, list(map(true.predict, states, actions)) + rng.uniform(-noise, noise, (count, 2))


@pytest.fixture(scope="module")
def nominal():
    return Dynamics(jitted_slide, -1, 1, [0, 0], substeps=SUBSTEPS)


def test_a_learned_residual_predicts_new_transitions_and_makes_the_filter_safe(nominal):
    learned = nominal.with_residual(*transitions(300, 0))
    states, actions, targets = transitions(100, 1)
    before, after = (abs(list(map(m.predict, states, actions)) - targets).max() for m in (nominal, learned))
    assert after < before / 100
    reached = [
        abs(attack(BarrierFilter(model, [Margin(jitted_rail)]), worn, [0, 0], 240, SUBSTEPS)[0][:, 0]).max()
        for model in (nominal, learned)
    ]
    assert reached[0] > 1.1
    assert 0.98 < reached[1] < 1


def test_the_held_out_error_reflects_noise():
    model = Dynamics(slide, -1, 1, [0, 0], substeps=SUBSTEPS).with_residual(*transitions(300, 0, noise=1e-3))
    np.testing.assert_allclose(model.error, 1e-3, rtol=0.4)


def test_too_few_or_misshaped_transitions_are_refused(nominal):
    states, actions, targets = transitions(10, 0)
    with pytest.raises(ValueError, match="at least"):
        nominal.with_residual(states, actions, targets)
    with pytest.raises(ValueError, match="next_states must have shape"):
        nominal.with_residual(states, actions, targets[1:])
