import numpy as np
import pytest

from safe_control.multipliers import RULES, make_rule


@pytest.mark.parametrize("name", RULES)
def test_multipliers_stay_between_zero_and_the_ceiling_and_come_back(name):
    rule = make_rule(name, 2, ceiling=3.0)
    for _ in range(200):
        rule.update([1.0, -1.0])
    assert rule.values.tolist() == [3.0, 0.0]
    assert rule.update([-1.0, 1.0])[0] < 3.0 and rule.values[1] > 0


@pytest.mark.parametrize("name", ["pid", "augmented", "optimistic"])
def test_the_last_iterate_solves_a_linear_program(name):
    """Minimise x subject to x >= 1/2, whose multiplier is 1."""
    rule, x = make_rule(name, 1), 0.0
    for _ in range(3000):
        x = np.clip(x - 0.1 * (1 - rule.update([0.5 - x])[0]), 0, 1)
    assert (x, rule.values[0]) == pytest.approx((0.5, 1.0), abs=1e-4)


@pytest.mark.parametrize("name", RULES)
def test_a_restored_rule_goes_on_alike(name):
    rule, copy = make_rule(name, 3), make_rule(name, 3)
    for excess in np.random.default_rng(0).normal(0.3, size=(9, 3)):
        rule.update(excess)
    copy.set_state(rule.get_state())
    assert copy.update([1, 0, -1]).tolist() == rule.update([1, 0, -1]).tolist()


def test_nan_is_refused():
    with pytest.raises(ValueError, match="finite"):
        make_rule("pid", 1).update([np.nan])
