import numpy as np
import pytest

from own_systems import DT, attack, balance, jitted_rail, jitted_slide, rail, slide, upright_on_track
from safe_filters import BarrierFilter, Dynamics, Margin
from safe_filters.model import Uncertainty


@pytest.fixture(scope="module")
def guard():
    return BarrierFilter(Dynamics(jitted_slide, -1, 1, [0, 0], substeps=5), [Margin(jitted_rail, "rail")])


def test_a_position_limit_holds_at_every_physics_step_and_is_approached(guard):
    states, statuses = attack(guard, slide, [0, 0], substeps=5)
    assert 0.99 < states[:, 0].max() < 1
    assert -1 < states[:, 0].min() < -0.99
    assert set(statuses) == {"unchanged", "corrected"}


def test_the_safe_set_is_the_stopping_parabola(guard):
    rng = np.random.default_rng(0)
    for position, speed in rng.uniform([-0.9, 0], [0.9, 2], (300, 2)):
        status = guard([-1.0], [position, speed]).status
        if position + speed * (speed - DT) / 2 > 1:
            assert status in ("relaxed", "fallback")
        elif position + speed**2 / (2 * 0.9) < 0.98:
            assert status == "unchanged"


@pytest.mark.parametrize("start", [(1.3, 0.0), (0.9, 1.5), (-4.0, -1.0)])
def test_an_unsafe_start_is_reported_and_steered_back(guard, start):
    assert guard([1.0], start).status in ("relaxed", "fallback")
    states, _ = attack(guard, slide, start, substeps=5)
    assert abs(states[len(states) // 3 :, 0]).max() < 1


def test_a_first_order_limit_gives_the_closed_form_action():
    model = Dynamics(lambda x, u: x + 0.1 * u, [-1, -1], [1, 1], [0, 0])
    result = BarrierFilter(model, [Margin(lambda x: 1 - x.sum(), buffer=1e-5)])([1.0, 0.6], [0.45, 0.45])
    np.testing.assert_allclose(result.action, [0.7, 0.3], atol=1e-3)


@pytest.mark.parametrize("dt", [0.004, 0.02])
def test_resting_at_the_wall_needs_no_fallback_when_an_action_moves_the_position_late(dt):
    def fine(state, action, *_):
        return state[0] + dt * state[1], state[1] + dt * action[0]

    guard = BarrierFilter(Dynamics(lambda x, u: fine(x, u), -1, 1, [0, 0]), [Margin(rail)])
    states, statuses = attack(guard, fine, [0.98, 0], 300)
    assert 0.99 < states[:, 0].max() < 1
    assert set(statuses) == {"unchanged", "corrected"}


def test_cuts_are_the_margins_derivatives():
    model = Dynamics(balance, -1, 1, np.zeros(4), substeps=2)
    forecast = model.forecast([Margin(upright_on_track)], 8, Uncertainty())
    start, plan = np.array([0, 0, 0.1, 0.0]), np.linspace(0.3, 0.1, 8)

    def lean(actions):
        state = start
        for action in actions[:7]:
            state = model.predict(state, [action])
        return -state[2]

    forecast.begin(start)
    assert forecast.check(plan) == 0
    expected = np.array([lean(plan + 1e-6 * axis) - lean(plan) for axis in np.eye(8)])
    cosines = [abs(row @ expected) / np.linalg.norm(row) for row in forecast.cuts.rows if row.any()]
    assert max(cosines) / np.linalg.norm(expected) > 0.999


def test_a_plan_that_leads_to_nan_is_not_safe():
    def cliff(state, action):
        return state + 0.1 * action if state[0] + 0.1 * action[0] < 0.5 else state * np.nan

    result = BarrierFilter(Dynamics(cliff, -1, 1, [0]), [Margin(rail)])([1.0], [0.45])
    assert result.status != "unchanged"
    assert result.action[0] < 0.5


def test_margins_merge_by_name_and_follow_their_parameters():
    wall = np.array([1.0])
    margins = [
        Margin(lambda x, at: at[0] - x[0], "walls", parameters=wall),
        Margin(lambda x: [2 - x[1], 2 + x[1], np.inf], "speed"),
        Margin(lambda x: x[0] + 1, "walls"),
    ]
    model = Dynamics(slide, -1, 1, [0, 0], substeps=5)
    gauge, guard = model.gauge(margins), BarrierFilter(model, margins)
    assert gauge.names == ("walls", "speed")
    assert guard([1.0], [0.4, 0.3]).status == "unchanged"
    wall[0] = 0.48
    np.testing.assert_allclose(gauge(np.array([[0.4, -0.5], [-0.9, 3]])), [[0.08, 1.5], [0.1, -1]])
    result = guard([1.0], [0.4, 0.3])
    assert (result.status, result.constraint) == ("corrected", "walls")
