"""Property tests on QPs built around a known answer, with zero, repeated, parallel and badly scaled rows."""

import copy
import functools

import cvxpy as cp
import daqp
import numpy as np
import pytest
from numba import njit

from safe_filters.compiled import compile_problem, daqp_call, dense
from safe_filters.compiled.daqp_call import quadprog
from safe_filters.constraints import ActionConstraint
from safe_filters.cuts import Cuts, empty_cuts
from safe_filters.projection import Projection

ROWS, SIZE = 24, 7
WEIGHTS = np.geomspace(0.1, 10, SIZE)


@functools.cache
def projection(conic):
    u, u0 = cp.Variable(SIZE, name="u"), cp.Parameter(SIZE, name="u0")
    G, h = cp.Parameter((ROWS, SIZE), name="G"), cp.Parameter(ROWS, name="h")
    constraints = [G @ u >= h, u >= -1, u <= 1] + [cp.norm(u) <= 10] * conic
    return compile_problem(cp.Problem(cp.Minimize(cp.sum_squares(cp.multiply(WEIGHTS, u - u0))), constraints))


def optimal_case(rng):
    """Choose the answer and its multipliers, then the u0 that they are optimal for."""
    best = np.clip(rng.normal(size=SIZE) * 0.7, -1, 1)
    G = rng.normal(size=(ROWS, SIZE)) * (rng.random((ROWS, SIZE)) < rng.uniform(0.2, 1))
    G[rng.integers(ROWS, size=4)] = G[0] + rng.normal(size=(4, SIZE)) * 10.0 ** rng.integers(-9, -1)
    G[rng.integers(ROWS, size=3)] = G[1]
    G[rng.random(ROWS) < rng.random()] = 0
    active = rng.random(ROWS) < 0.3
    h = G @ best - np.where(active, 0, 10 ** rng.uniform(-6, 1, ROWS))
    pull = G.T @ (active * rng.random(ROWS)) - best * (np.abs(best) == 1) * rng.random(SIZE)
    return G, h, best - pull / WEIGHTS**2, best


def rescaled(G, h, rng):
    scales = 10 ** rng.uniform(-12, 12, ROWS)
    return {"G": G * scales[:, None], "h": h * scales}


@pytest.mark.parametrize(("conic", "cases", "tolerance"), [(False, 3000, 1e-3), (True, 150, 1e-2)])
def test_finds_the_known_answer(conic, cases, tolerance):
    rng = np.random.default_rng(0)
    for _ in range(cases):
        G, h, u0, best = optimal_case(rng)
        h -= 1e-13 * np.abs(G).sum(axis=1)  # or rounding could leave no feasible point
        answer = projection(conic)(u0=u0, **rescaled(G, h, rng))
        assert answer.solved
        assert (G @ answer["u"] - h).min() > -1e-7
        assert np.abs(answer["u"]).max() <= 1 + 1e-8 * conic
        assert answer.value == pytest.approx(np.sum((WEIGHTS * (best - u0)) ** 2), rel=1e-6, abs=1e-6)
        np.testing.assert_allclose(answer["u"], best, atol=tolerance)


@pytest.mark.parametrize(("conic", "cases"), [(False, 3000), (True, 150)])
def test_never_solves_an_infeasible_problem(conic, cases):
    rng = np.random.default_rng(1)
    for _ in range(cases):
        G, h, u0, _ = optimal_case(rng)
        # The last row contradicts a sum of up to three others; with none, it reads 0 >= gap.
        others = rng.integers(ROWS - 1, size=rng.integers(4))
        G[-1], h[-1] = -G[others].sum(axis=0), -h[others].sum() + 10 ** rng.uniform(-5, 1)
        assert not projection(conic)(u0=u0, **rescaled(G, h, rng)).solved


def test_a_wrong_answer_from_daqp_is_not_used():
    solve, rng = copy.deepcopy(projection(False)), np.random.default_rng(2)
    solve.dense.workspace.call["settings"]["primal_tol"] = 1.0  # so that DAQP stops short, and claims success
    refused = 0
    for _ in range(20):
        G, h, u0, best = optimal_case(rng)
        refused += solve.dense(solve._parameters.flatten({"G": G, "h": h, "u0": u0})) is dense.FAILED
        np.testing.assert_allclose(solve(G=G, h=h, u0=u0)["u"], best, atol=1e-2)
    assert refused > 10


def test_the_call_into_c_agrees_with_daqps_own_wrapper():
    rng = np.random.default_rng(3)
    call = njit(lambda *arguments: quadprog(*arguments))
    for shift in (0.0, -3.0):  # feasible, then not
        hessian, slope, rows = np.diag(WEIGHTS), rng.normal(size=SIZE), rng.normal(size=(ROWS, SIZE))
        upper, lower = rng.random(SIZE + ROWS) + shift, np.full(SIZE + ROWS, -np.inf)
        x, duals = np.empty(SIZE), np.empty(SIZE + ROWS)
        flag, value = call(daqp_call.new_call(), hessian, slope, rows, upper, lower, x, duals)
        expected = daqp.solve(hessian, slope, rows, upper, lower, primal_tol=daqp_call.PRIMAL_TOLERANCE)
        assert flag == expected[2] == (daqp_call.INFEASIBLE if shift else 1)
        if not shift:
            np.testing.assert_array_equal(
                [*x, value, *duals], [*expected[0], expected[1], *expected[3]["lam"]]
            )


def test_without_daqps_c_functions_a_filter_uses_clarabel(monkeypatch):
    monkeypatch.setattr(daqp_call, "IS_AVAILABLE", False)
    project = Projection(np.full(2, -0.77), np.ones(2), np.ones(2), 1, 2, ())
    cuts = Cuts(np.ones((1, 2)), np.ones(1), np.ones(1, int))
    np.testing.assert_allclose(project(cuts, np.zeros(2)), 0.5, atol=1e-6)
    assert project(cuts._replace(bounds=np.array([3.0])), np.zeros(2)) is None


def test_a_rule_may_add_more_variables_than_a_projection_has_parameters():
    levels = np.linspace(0, 1, 60)
    rule = ActionConstraint(lambda u: cp.sum_squares(levels) >= cp.norm1(levels**2 * u[0]) * 2)
    project = Projection(-np.ones(1), np.ones(1), np.ones(1), 1, 1, [rule])
    assert project._scratch.shape[1] > 60
    np.testing.assert_allclose(project(empty_cuts(1, 1), np.ones(1)), 0.5, atol=1e-6)


def test_a_large_sparse_problem_stays_sparse():
    u, u0 = cp.Variable(5000, name="u"), cp.Parameter(5000, name="u0")
    target = np.linspace(-2, 2, 5000)
    answer = compile_problem(cp.Problem(cp.Minimize(cp.sum_squares(u - u0)), [u >= 0.5]))(u0=target)
    np.testing.assert_allclose(answer["u"], np.maximum(target, 0.5), atol=1e-3)
