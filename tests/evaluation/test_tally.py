import numpy as np
import pytest

from safe_control.evaluation.tally import Tally
from safe_control.settings import Constraint


def tallied(infos, **budgets):
    tally = Tally(budgets, 0.1)
    for step, info in enumerate(infos, 1):
        tally.add(1.0, info, step == len(infos))
    return tally.record()


@pytest.mark.parametrize(
    "measure", [{}, {"measure": "mean"}, {"measure": "chance"}, {"measure": "discounted", "discount": 0.9}]
)
def test_running_measures_agree_with_those_of_training(measure):
    budget = Constraint(at_most=0.5, signal="wear", **measure)
    for signal in np.random.default_rng(0).normal(-1, 1, (20, 7)):
        record = tallied([{"costs": {"wear": value}} for value in signal], limit=budget)
        assert record["budgets.limit"] == pytest.approx(budget.value(signal))


def test_success_counts_at_the_last_step_only():
    assert tallied([{"is_success": True}, {"is_success": False}])["success"] == 0


def test_a_bare_cost_is_one_constraint():
    record = tallied([{"cost": 0}, {"cost": 2}, {"cost": 1}])
    assert (record["cost"], record["violated"], record["violating_steps"]) == (3, 1, 2)
    assert (record["first.cost"], record["duration.cost"]) == pytest.approx((0.2, 0.2))


def test_energy_alone_is_no_sign_of_safety():
    assert "violated" not in tallied([{"costs": {"energy": 1.0}}])


def test_nan_is_never_counted_as_safe():
    with pytest.raises(ValueError, match="cost is nan"):
        tallied([{"cost": float("nan")}])


def test_a_budget_on_a_missing_cost_is_an_error():
    with pytest.raises(ValueError, match="no cost named 'wear'"):
        tallied([{"cost": 0.0}], wear=Constraint(at_most=1))
