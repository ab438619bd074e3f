from dataclasses import replace

import numpy as np
import pytest

from random_cmdps import dual_optimum, random_arrays
from safe_control.cmdp import from_arrays, lp, solve
from safe_control.cmdp.examples import grid_transitions, rover, two_state


@pytest.fixture(params=["whole", "decomposed"])
def either_way(request, monkeypatch):
    if request.param == "decomposed":
        monkeypatch.setattr(lp, "WHOLE_STATES", 0)


@pytest.mark.parametrize("start_left", [0.5, 0.6, 0.75, 1.0])
def test_the_best_chance_of_staying_depends_on_the_start(start_left, either_way):
    solution = solve(two_state(start_left))
    assert solution.feasible
    assert solution.policy["L"]["left"] == pytest.approx((2 * start_left - 1) / start_left, abs=1e-8)
    assert solution.values == pytest.approx({"gain": 2 - 2 * start_left, "comfort": 0}, abs=1e-8)


def test_fixed_weights_cannot_replace_the_constraint():
    cmdp = two_state()
    best = solve(cmdp)
    assert best.multipliers == pytest.approx({"comfort": 1})
    assert best.randomised == ["L"]
    outcomes = set()
    for weight in (0, 1 - 1e-6, best.multipliers["comfort"], 1 + 1e-6, 10):
        rewards = {**cmdp.rewards, "sum": cmdp.weighted({"gain": 1, "comfort": weight})}
        plain = solve(replace(cmdp, rewards=rewards, maximize="sum", constraints={}))
        outcomes.add((plain.values["gain"], plain.values["comfort"]))
    assert outcomes == {(1.0, -0.5), (0.25, 0.25)}  # one is infeasible and the other gains half as much


@pytest.mark.parametrize(
    ("task", "reward", "value"),
    [
        ({"maximize": "return", "constraints": {"failure": {"at_most": 0.2}}}, "return", -0.11101),
        ({"maximize": "return", "constraints": {"failure": {"at_most": 0.05}}}, "return", -0.12479),
        ({"minimize": "failure", "constraints": {"return": {"at_least": -0.17}}}, "failure", 0.02244),
    ],
)
def test_the_rover(task, reward, value, either_way):
    solution = solve(rover(**task))
    assert solution.feasible
    assert solution.values[reward] == pytest.approx(value, abs=5e-6)


@pytest.mark.parametrize("seed", range(24))
def test_random_problems_agree_with_the_dual_and_randomise_little(seed, either_way):
    arrays = random_arrays(seed)
    optimum, multipliers = dual_optimum(arrays)
    solution = solve(from_arrays(**arrays))
    assert solution.feasible
    assert solution.values["gain"] == pytest.approx(optimum, rel=1e-6)
    assert list(solution.multipliers.values()) == pytest.approx(multipliers, abs=1e-4 * multipliers.max())
    assert len(solution.randomised) <= len(arrays["constraints"])


def test_many_tied_states_still_give_a_basic_solution():
    """Every state offers the same bargain, so the optimal mixture differs in all 625 of them."""
    hurry = np.tile([0.0, 1.0, 0.0, 1.0], (625, 1))
    task = {"maximize": "gain", "constraints": {"wear": {"at_most": 3.3}}}
    rewards = {"gain": 2 * hurry, "wear": hurry}
    solution = solve(from_arrays(grid_transitions(25, 0.1), rewards, np.full(625, 1 / 625), 0.9, **task))
    assert solution.values == pytest.approx({"gain": 6.6, "wear": 3.3})
    assert solution.multipliers == pytest.approx({"wear": 2})
    assert len(solution.randomised) == 1


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_units_do_not_matter(unit, either_way):
    cmdp = two_state()
    solution = solve(replace(cmdp, rewards={**cmdp.rewards, "comfort": unit * cmdp.rewards["comfort"]}))
    assert solution.policy["L"]["left"] == pytest.approx(2 / 3)
    assert solution.multipliers["comfort"] * unit == pytest.approx(1)


def test_a_constraint_may_have_two_sides(either_way):
    solution = solve(replace(two_state(), constraints={"comfort": {"at_least": -0.2, "at_most": -0.2}}))
    assert solution.values == pytest.approx({"gain": 0.7, "comfort": -0.2})
    assert solution.multipliers == pytest.approx({"comfort": 1})
