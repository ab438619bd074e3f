from dataclasses import replace

import numpy as np
import pytest

from random_cmdps import dual_optimum, random_arrays
from safe_control.cmdp import from_arrays, solve
from safe_control.cmdp.examples import rover, two_state
from safe_control.multipliers import make_rule


@pytest.mark.parametrize("seed", range(200, 212))
def test_the_last_iterate_is_feasible_and_nearly_optimal(seed):
    arrays = random_arrays(seed)
    solution = solve(from_arrays(**arrays), "gradient")
    assert solution.feasible
    assert solution.values["gain"] == pytest.approx(dual_optimum(arrays)[0], rel=1e-3)
    assert solution.iterates["values"]["gain"][-1] == pytest.approx(solution.values["gain"])


@pytest.mark.parametrize("rule", ["pid", "augmented", "optimistic"])
def test_each_damped_rule_finds_the_randomised_optimum(rule):
    solution = solve(two_state(), "gradient", rule=rule)
    assert solution.feasible
    assert solution.details["proven"]
    assert solution.policy["L"]["left"] == pytest.approx(2 / 3, abs=1e-3)
    assert solution.multipliers["comfort"] == pytest.approx(1, abs=1e-2)


def test_the_rover():
    solution = solve(rover(minimize="failure", constraints={"return": {"at_least": -0.17}}), "gradient")
    assert solution.feasible
    assert solution.values["failure"] == pytest.approx(0.02244, rel=0.01)


def test_the_slow_rule_swings_and_only_its_average_is_right():
    solution = solve(two_state(), "gradient", rule="slow", iterations=2000, average=True)
    assert np.ptp(solution.iterates["values"]["gain"][1000:]) > 0.25  # half of the optimum
    assert solution.values["gain"] == pytest.approx(0.5, abs=0.02)


def test_an_impossible_limit_is_reported_with_a_finite_multiplier():
    solution = solve(
        replace(two_state(), constraints={"comfort": {"at_least": 1}}), "gradient", iterations=400
    )
    assert not solution.feasible
    assert "breaks comfort >= 1 by 0.75" in solution.notes[0]
    assert solution.multipliers["comfort"] <= 1e4


def late_ranges(rule, step, optimism=0):
    """Minimise x in [0, 1] subject to x >= 1/2: the ranges of x and lambda after step 100,000.

    The swings shrink, so the first 100,000 of those steps hold the extremes of the first 900,000.
    """
    x, before, path = 0.0, 0.0, np.empty((200_000, 2))
    for k in range(1, len(path) + 1):
        slope = 1 - rule.values.item()
        price = rule.update([0.5 - x]).item()
        x = min(max(x - step(k) * (slope + optimism * (slope - before)), 0.0), 1.0)
        before, path[k - 1] = slope, (x, price)
    return [bound for column in path[100_000:].T for bound in (column.min(), column.max())]


def test_a_fast_multiplier_lets_x_settle():
    ranges = late_ranges(make_rule("fast", 1, rate=1), lambda k: 1 / k)
    assert ranges[:3] == pytest.approx([0.446, 0.558, 0], abs=1e-3)
    assert ranges[3] == pytest.approx(2.02, abs=5e-3)


def test_a_slow_multiplier_settles_and_x_does_not():
    ranges = late_ranges(make_rule("slow", 1, rate=1), lambda k: k**-0.5)
    assert ranges == pytest.approx([0, 1, 0.973, 1.027], abs=1e-3)


def test_optimistic_steps_settle_both():
    ranges = late_ranges(make_rule("optimistic", 1, rate=0.1), lambda k: 0.1, optimism=1)
    assert ranges == pytest.approx([0.5, 0.5, 1, 1], abs=5e-5)
