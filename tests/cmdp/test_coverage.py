from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import linprog

from random_cmdps import deterministic_values, random_arrays
from safe_control.cmdp import from_arrays, solve
from safe_control.cmdp.coverage import coverage_set
from safe_control.cmdp.examples import rover


def lead(point, others):
    """The most by which `point` beats all others, over the weights."""
    rows = np.column_stack([others - point, np.ones(len(others))])
    size = len(point)
    return -(linprog([0] * size + [-1], rows, np.zeros(len(rows)), [[1] * size + [0]], [1]).fun or 0)


@pytest.mark.parametrize("seed", range(6))
def test_it_holds_exactly_the_policies_that_some_weights_need(seed):
    arrays = random_arrays(seed, states=3)
    cmdp = from_arrays(**arrays)
    senses = dict(zip(cmdp.rewards, [1, -1, 1, -1], strict=False))

    def point(values):
        return [sense * values[name] / cmdp.scale(name) for name, sense in senses.items()]

    points = np.array([point(values) for values in deterministic_values(arrays)])
    needed = [p for k, p in enumerate(points) if lead(p, np.delete(points, k, 0)) > 1e-9]
    found = [point(solution.values) for solution in coverage_set(cmdp, senses)]
    assert np.array(found) == pytest.approx(np.array(sorted(map(list, needed))))


def test_the_rovers_curve_passes_through_its_constrained_optima():
    values = [each.values for each in coverage_set(rover(), {"return": 1, "failure": -1})]
    failures, returns = ([each[name] for each in values] for name in ("failure", "return"))
    assert np.interp([0.05, 0.2], failures, returns) == pytest.approx([-0.12479, -0.11101], abs=5e-6)


def test_constraints_on_other_rewards_still_hold():
    cmdp = from_arrays(**random_arrays(1, states=6))
    solutions = coverage_set(cmdp, {"gain": 1, "a": -1})
    best = solve(replace(cmdp, constraints={"b": cmdp.constraints["b"]}))
    assert all(each.feasible and list(each.cmdp.constraints) == ["b"] for each in solutions)
    assert solutions[-1].values["gain"] == pytest.approx(best.values["gain"])
