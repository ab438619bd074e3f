from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from random_cmdps import dense_values, random_arrays
from safe_control.cmdp import evaluate, from_arrays, solve, stationary
from safe_control.cmdp.examples import two_state
from safe_control.cmdp.linear import linear_solver
from safe_control.mixture import Mixture


@pytest.mark.parametrize("seed", range(10))
def test_the_stationary_policy_of_a_mixture_has_its_values(seed):
    arrays, rng = random_arrays(seed), np.random.default_rng(seed)
    cmdp, (count, width, _) = from_arrays(**arrays), arrays["transitions"].shape
    tables, weights = rng.dirichlet(np.full(width, 0.3), (3, count)), rng.dirichlet(np.ones(3))
    expected = {
        name: weights @ [dense_values(arrays, table)[name] for table in tables] for name in cmdp.rewards
    }
    mixture = Mixture(tables, weights)
    assert evaluate(cmdp, mixture) == pytest.approx(expected)
    assert evaluate(cmdp, stationary(cmdp, mixture)) == pytest.approx(expected)


def test_different_discounts_are_evaluated_but_not_solved():
    cmdp = replace(two_state(1.0), discounts={"comfort": 0.9})
    policy = {"L": {"right": 1}, "R": {"stay": 1}}
    assert evaluate(cmdp, policy) == pytest.approx({"gain": 1, "comfort": 8})
    for refuse in (solve, lambda cmdp: stationary(cmdp, policy)):
        with pytest.raises(ValueError, match=r"different discounts.*NP-hard"):
            refuse(cmdp)


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ({"L": {"left": 1}}, "state 'R'"),
        ({"L": {"stay": 1}}, "unknown action 'stay'"),
        ({"M": {"left": 1}}, "unknown state 'M'"),
        ([[0.5, 0, 0.5], [0, 0, 1]], "state 'L'"),
        ([1.5, -0.5, 1], "action 'right'"),
        ([np.nan, 0, 1], "action 'left'"),
        ([1, 0], r"shape \(2, 3\) or \(3,\)"),
    ],
)
def test_a_bad_policy_is_named(policy, message):
    with pytest.raises(ValueError, match=message):
        evaluate(two_state(), policy)


@pytest.mark.parametrize("jumps", [0.0, 1e-6, 0.5], ids=["ring", "slowly mixing", "quickly mixing"])
def test_large_systems_match_a_dense_solve(jumps):
    rng, count = np.random.default_rng(0), 1500
    moves = np.zeros((count, count))
    moves[range(count), np.roll(range(count), 1)] = 1 - jumps
    for _ in range(3):
        moves[range(count), rng.permutation(count)] += jumps / 3
    system, right = np.eye(count) - 0.99 * moves, rng.random((count, 2))
    solve = linear_solver(sparse.csr_array(system))
    assert solve(right) == pytest.approx(np.linalg.solve(system, right), rel=1e-10)
    assert solve(right[:, 0], "T") == pytest.approx(np.linalg.solve(system.T, right[:, 0]), rel=1e-10)
