import pytest

from safe_control.cmdp import from_dict, solve

# The bridge pays most, but every way on from it may end in the river.
CROSSING = {
    "discount": 0.0,
    "initial": "bank",
    "maximize": "gain",
    "terminal": ["home"],
    "forbidden": ["river"],
    "transitions": [
        {"state": "bank", "action": "bridge", "next": "bridge", "rewards": {"gain": 5}},
        {"state": "bank", "action": "ford", "next": {"home": 1, "river": 0}, "rewards": {"gain": 1}},
        {"state": "bridge", "action": "walk", "next": {"home": 1 - 1e-15, "river": 1e-15}},
        {"state": "bridge", "action": "jump", "next": "river"},
    ],
}


@pytest.mark.parametrize(
    "how", [{}, {"deterministic": True}, {"method": "gradient"}, {"method": "appropo"}], ids=str
)
def test_a_forbidden_state_is_avoided_however_late_or_unlikely(how):
    solution = solve(CROSSING, **how)
    assert solution.feasible
    assert solution.policy["bank"] == {"bridge": 0, "ford": 1}


def test_a_start_with_no_safe_way_is_infeasible():
    solution = solve(from_dict(CROSSING | {"initial": "bridge"}))
    assert not solution.feasible
    assert "'bridge'" in solution.notes[0]
