import numpy as np
import pytest

from own_systems import attack, balance, jitted_rail, jitted_slide, slide, upright_on_track
from safe_filters import BarrierFilter, Dynamics, Margin, PredictiveFilter

KINDS = pytest.mark.parametrize("kind", [BarrierFilter, PredictiveFilter])


@KINDS
@pytest.mark.parametrize(("mass_scale", "push"), [(1.2, 0.0), (1.0, 0.4), (1.2, 0.3), (0.8, 0.3)])
def test_declared_errors_cause_no_violation(kind, mass_scale, push):
    model = Dynamics(jitted_slide, -1, 1, [0, 0], substeps=4)
    guard = kind(model, [Margin(jitted_rail)], mass_error=abs(1 - mass_scale), push=push)
    states, _ = attack(guard, slide, [0, 0], 240, 4, push, mass_scale)
    assert 0.9 < abs(states[:, 0]).max() < 1


def test_the_same_errors_break_a_filter_that_is_not_told():
    guard = BarrierFilter(Dynamics(jitted_slide, -1, 1, [0, 0], substeps=4), [Margin(jitted_rail)])
    assert abs(attack(guard, slide, [0, 0], 240, 4, 0.3, 1.2)[0][:, 0]).max() > 1.1


@KINDS
@pytest.mark.parametrize("mass_scale", [0.8, 1.2])
def test_an_unstable_system_stays_safe_under_errors(kind, mass_scale):
    guard = kind(Dynamics(balance, -1, 1, np.zeros(4)), [Margin(upright_on_track)], mass_error=0.2, push=0.5)
    states, _ = attack(guard, balance, np.zeros(4), 600, push=0.5, mass_scale=mass_scale)
    assert min(min(upright_on_track(state)) for state in states) > 0
    assert abs(states[:, 0]).max() > 1.5


def test_a_push_that_the_actions_cannot_oppose_is_refused():
    with pytest.raises(ValueError, match="too large"):
        BarrierFilter(Dynamics(jitted_slide, -1, 1, [0, 0], substeps=4), [Margin(jitted_rail)], push=1.5)
