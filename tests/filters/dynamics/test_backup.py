import math

import numpy as np
import pytest
from numba import njit

from own_systems import DT, attack, balance, jitted_rail, jitted_slide, rail, slide, upright_on_track
from safe_filters import BarrierFilter, Dynamics, Margin
from safe_filters.dynamics import Backup


def test_the_designed_terminal_set_is_invariant_and_bounds_the_travel():
    model = Dynamics(balance, -1, 1, np.zeros(4))
    terminal = BarrierFilter(model, [Margin(upright_on_track)]).forecast._terminal
    control, travel = (lambda x, law=law: law.function(x, law.parameters) for law in terminal[:2])
    starts = np.random.default_rng(1).uniform(-1, 1, (1500, 4)) * [2, 1, 0.15, 1]
    inside = [start for start in starts if np.isfinite(travel(start)).all()][:40]
    assert len(inside) == 40
    for start in inside:
        state = start
        for _ in range(150):
            state, before = balance(state, control(state), np.zeros(1), 1.0), travel(state)
            assert (travel(state) <= before).all()
            assert (abs(state - start) <= travel(start)).all()


@njit
def unicycle(state, action, push, mass_scale):
    heading, speed = state[2], state[3]
    change = [speed * math.cos(heading), speed * math.sin(heading), 2 * action[1], action[0]]
    return state + 0.05 * np.array(change)


@pytest.mark.parametrize("heading", [0.0, 2.0, -2.5])
def test_a_system_that_rests_anywhere_can_drive_up_to_any_side_of_an_obstacle(heading):
    # The obstacle covers the given rest state.
    guard = BarrierFilter(Dynamics(unicycle, [-1, -1], [1, 1], np.zeros(4)), [Margin(_clearance)])
    state, gaps = np.array([-3 * math.cos(heading), -3 * math.sin(heading), heading, 0]), []
    for _ in range(90):
        result = guard([1.0, 0.0], state)
        assert result.status in ("unchanged", "corrected")
        state = unicycle(state, result.action, np.zeros(2), 1.0)
        gaps.append(_clearance(state))
    assert 0 < min(gaps) < 0.02


@njit
def _clearance(state):
    return math.hypot(state[0], state[1]) - 0.5


def test_the_action_that_holds_a_load_is_found():
    def hoist(state, action, *_):
        return slide(state, action, np.array([-9.81]), 1.0)

    guard = BarrierFilter(Dynamics(lambda x, u: hoist(x, u), 0, 15, [0, 0], substeps=3), [Margin(rail)])
    states, statuses = attack(guard, hoist, [0, 0], 150, 3)
    assert 0.99 < abs(states[:, 0]).max() < 1
    assert set(statuses) == {"unchanged", "corrected"}


@njit
def _gentle(state):
    return np.array([min(max(-4 * state[1], -0.3), 0.3)])


@njit
def _gentle_travel(state):
    return np.array([0.25, 1.0]) * (abs(state[1]) if abs(state[1]) < 0.075 else np.inf)


@pytest.mark.parametrize("backup", [_gentle, Backup(_gentle, _gentle_travel)])
def test_the_users_backup_sets_how_fast_the_system_may_go(backup):
    model = Dynamics(jitted_slide, -1, 1, [0, 0], substeps=5, backup=backup)
    states, statuses = attack(BarrierFilter(model, [Margin(jitted_rail)]), slide, [-0.9, 0], substeps=5)
    assert 0.99 < abs(states[:, 0]).max() < 1
    # Full force up to the point from which 0.3 m/s^2 stops the mass at the wall.
    assert states[:, 1].max() == pytest.approx(math.sqrt(2 * 1.9 * 0.3 / 1.3), rel=0.1)
    assert set(statuses) == {"unchanged", "corrected"}


@pytest.mark.parametrize(
    ("step", "options", "message"),
    [
        (lambda x, u: x + DT * (2 + u), {}, "no action within the limits holds"),
        (lambda x, u: [x[0] + DT * u[0], 1.1 * x[1]], {}, "no linear controller"),
        (
            lambda x, u: [x[0] + DT * x[1], x[1] + DT * (u[0] - 9 * x[0] + 18)],
            {"rest": [2, 0]},
            "breaks a constraint",
        ),
        (slide, {"backup": lambda x: [x[1]]}, "does not settle"),
        (slide, {"backup": lambda x: x}, "shape"),
    ],
)
def test_a_system_with_no_usable_backup_is_refused(step, options, message):
    with pytest.raises(ValueError, match=message):
        BarrierFilter(Dynamics(step, -1, 1, **{"rest": [0, 0], **options}), [Margin(rail)])
