import numpy as np
import pytest

from safe_control.settings import Constraint, MultiplierSettings
from safe_control.training.budgets import Budgets
from safe_control.training.goal import Goal


def budgets(**constraint):
    return Budgets(
        Goal({"reward": 1}, {"wear": Constraint(**constraint)}, {}, 0.99), MultiplierSettings(), 10_000
    )


def episodes(values, threshold=0.0):
    return [{"constraints.wear": value, "length": 10, "threshold": threshold} for value in values]


def test_multipliers_do_not_depend_on_the_costs_units():
    costs = np.random.default_rng(0).exponential(2.0, size=(20, 30))
    small, large = budgets(at_most=1.5e-6), budgets(at_most=1.5e6)
    for batch in costs:
        small.update(episodes(1e-6 * batch))
        large.update(episodes(1e6 * batch))
    assert small.multipliers.values == pytest.approx(large.multipliers.values)
    assert small.multipliers.values > 0.5


def test_batches_without_episodes_change_nothing_and_an_impossible_limit_stays_finite():
    impossible = budgets(at_least=1.0)
    impossible.update([])
    assert impossible.multipliers.values == 0
    for _ in range(1000):
        impossible.update(episodes([0.0] * 8))
    assert impossible.multipliers.values == 100


def test_a_conditioned_limit_is_pressed_only_where_it_is_broken():
    conditioned = budgets(at_least=1.0, conditioned=(0.0, 4.0))
    conditioned.update([each for limit in np.linspace(0, 4, 41) for each in episodes([2.5], limit)])
    low, high = conditioned.multipliers.at(np.array([[1.0], [4.0]]))
    assert low == 0 < high
