import cvxpy as cp
import numpy as np
import pytest

from safe_control.training.cpo import best_step


@pytest.mark.parametrize("seed", range(5))
def test_the_step_is_the_cone_programs(seed):
    rng = np.random.default_rng(seed)
    gradients, needed = rng.normal(size=(3, 8)), rng.uniform(-0.2, 0.2, size=2)
    x = cp.Variable(8)
    cp.Problem(cp.Maximize(gradients[0] @ x), [gradients[1:] @ x >= needed, cp.norm(x) <= 0.3]).solve()
    assert best_step(gradients @ gradients.T, needed, 0.3) @ gradients == pytest.approx(x.value, abs=2e-3)


def test_out_of_reach_the_step_recovers_and_ignores_a_cost_never_seen():
    gradients = np.array([[1.0, 0.0], [0.0, 2.0], [0.0, 0.0]])
    step = best_step(gradients @ gradients.T, np.array([50.0, -1.0]), 1.0) @ gradients
    assert step == pytest.approx([0, 1], abs=0.06)
