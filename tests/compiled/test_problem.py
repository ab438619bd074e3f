import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse

from safe_filters.compiled import compile_problem


def vector(name, size=3, **attributes):
    return cp.Parameter(size, name=name, **attributes)


def zoo():
    """Problems with one solution each, by name."""
    rng = np.random.default_rng(0)
    x, y = cp.Variable(3, name="x"), cp.Variable(2, name="y")
    t = cp.Variable(name="t")
    a, b, w = vector("a"), vector("b", 4), vector("w", nonneg=True)
    k = cp.Parameter(name="k", nonneg=True)
    A, M = cp.Parameter((4, 3), name="A"), cp.Parameter((3, 3), name="M")
    Q, S = cp.Parameter((3, 3), name="Q", PSD=True), cp.Parameter((3, 3), name="S", symmetric=True)
    D = cp.Parameter((3, 3), name="D", diag=True)
    pattern = ([0, 1, 2], [2, 0, 1])
    T, cube = cp.Parameter((3, 3), name="T", sparsity=pattern), cp.Parameter((2, 3, 2), name="cube")
    near, fixed, box = cp.sum_squares(x - a), rng.normal(size=(4, 3)), [x >= -1, x <= 1]

    def least(objective, *constraints):
        return cp.Problem(cp.Minimize(objective), list(constraints))

    def nearest(target, **attributes):
        return least(cp.sum_squares(cp.Variable(target.shape, name="z", **attributes) - target))

    slack = cp.Variable(4, name="slack", nonneg=True)
    Z = cp.Variable((4, 3), name="Z")
    return {
        "unconstrained": least(near),
        "no parameters": least(cp.sum_squares(x - 1), cp.sum(x) <= 1),
        "box": least(near, *box),
        "filter": least(cp.sum_squares(cp.multiply([1, 30, 0.1], x - a)), A @ x >= -cp.Constant(0.3), *box),
        "squared slack": least(near + 1e4 * cp.sum_squares(slack), A @ x + slack >= b, *box),
        "linear slack": least(near + 100 * cp.sum(slack), A @ x + slack >= b, *box),
        "least squares": least(cp.sum_squares(A @ x - b) + k * cp.sum_squares(x), x >= 0),
        "weights": least(cp.sum_squares(cp.multiply(w, x) - a), cp.sum(x) <= 0),
        "weighted squares": least(w @ cp.square(x) + a @ x + 3 * k, *box),
        "quadratic form": least(cp.quad_form(x, Q) + a @ x, *box),
        "shifted form": least(cp.quad_form(x - a, fixed.T @ fixed), x[0] >= x[1] + 1),
        "over a variable": least(cp.quad_over_lin(x - a, t) + near + t, t >= k, x >= 1),
        "square of a parameter": least(near + cp.sum_squares(b) + cp.norm(a)),
        "equalities": least(near + cp.sum_squares(y), A[:2] @ x + y == b[:2], x[0] == k),
        "repeated equality": least(near, cp.sum(x) == k, 2 * cp.sum(x) == 2 * k),
        "defined by equality": least(cp.sum_squares(y) + near, y == x[:2] - b[:2]),
        "linear": least(a @ x, *box, A @ x <= 1),
        "semidefinite hessian": least(near + t, t >= cp.max(A @ x)),
        "absolute": least(near + k * cp.norm1(x), cp.abs(x) <= 0.5),
        "huber": least(cp.sum(cp.huber(A @ x - b, 0.3)) + 0.1 * near),
        "nested": least(near + cp.sum_squares(cp.pos(A @ x - b))),
        "maximise": cp.Problem(cp.Maximize(2 + k - near), [cp.sum(x) <= -1]),
        "scalar": least(cp.square(t - k), t <= 0.1),
        "matrix": least(cp.sum_squares(Z - A), Z @ np.arange(3) <= b, Z[1, 2] == 2),
        "three axes": nearest(cube, nonneg=True),
        "nonpositive": nearest(a, nonpos=True),
        "bounds": nearest(a, bounds=[np.array([-np.inf, 0, 0.5]), np.array([0, np.inf, 0.6])]),
        "parametric bounds": nearest(a, bounds=[-k, k]),
        "infinite constants": least(near, x <= np.array([np.inf, -1, np.inf]), x >= -np.inf),
        "symmetric": nearest(M, symmetric=True),
        "diagonal": nearest(M, diag=True),
        "sparse": nearest(M, sparsity=pattern),
        "structured parameters": least(cp.sum_squares((S + D + T) @ x - a) + near),
        "semidefinite": nearest(M, PSD=True),
        "norm bound": least(near, cp.norm(x) <= 0.3 * k),
        "robust": least(near, A @ x - k * cp.norm(x) >= -0.2),
        "row norms": least(cp.sum_squares(Z - A), cp.norm(Z, axis=1) <= k),
        "exponential": least(cp.log_sum_exp(A @ x + b) + near),
        "power": least(near, cp.PowCone3D(x[0], x[1], x[2] + 3, 0.3)),
        "many powers": least(near + cp.square(t - 4), cp.PowConeND(x, t, np.array([0.2, 0.3, 0.5]))),
    }


def draw(parameter, rng):
    value = rng.normal(size=parameter.shape)
    if parameter.attributes["PSD"]:
        return value @ value.T + np.eye(3)
    return np.abs(value) + 0.1 if parameter.is_nonneg() else parameter.project(value)


def dense(value):
    return value.toarray() if sparse.issparse(value) else value


@pytest.mark.filterwarnings("ignore:.*sparse CVXPY expression", "ignore:.*not DPP", "ignore:.*inaccurate")
@pytest.mark.parametrize("name", zoo())
def test_agrees_with_cvxpy(name):
    problem, rng = zoo()[name], np.random.default_rng(1)
    solve = compile_problem(problem)
    for _ in range(4):
        values = {parameter.name(): draw(parameter, rng) for parameter in problem.parameters()}
        answer = solve(**values)
        for parameter in problem.parameters():
            parameter.value = values[parameter.name()]
        problem.solve(solver=cp.CLARABEL, tol_gap_abs=1e-10, tol_gap_rel=1e-10)
        assert answer.solved
        assert answer.value == pytest.approx(problem.solution.opt_val, abs=1e-6, rel=1e-6)
        for variable in problem.variables():
            assert answer[variable.name()].shape == variable.shape
            np.testing.assert_allclose(answer[variable.name()], dense(variable.value), atol=1e-4)


@pytest.mark.parametrize("name", ["filter", "robust", "quadratic form"])
def test_survives_copying_after_cvxpy_has_solved(name):
    problem, rng = zoo()[name], np.random.default_rng(2)
    for parameter in problem.parameters():
        parameter.value = draw(parameter, rng)
    problem.solve(solver=cp.CLARABEL)
    values = {parameter.name(): parameter.value for parameter in problem.parameters()}
    solve = compile_problem(problem)
    expected = solve(**values)["x"]
    for twin in (pickle.loads(pickle.dumps(solve)), copy.deepcopy(solve)):
        np.testing.assert_array_equal(twin(**values)["x"], expected)


@pytest.mark.parametrize("name", ["filter", "robust"])
def test_calls_share_nothing(name):
    problem, rng = zoo()[name], np.random.default_rng(3)
    solve = compile_problem(problem)
    calls = [{parameter.name(): draw(parameter, rng) for parameter in problem.parameters()} for _ in range(6)]
    answers = [solve(**values) for values in calls]
    for answer, values in zip(answers[::-1], calls[::-1], strict=True):
        answer["x"][:] = 7
        np.testing.assert_array_equal(answer["x"], solve(**values)["x"])
    assert all(leaf.value is None for leaf in problem.parameters() + problem.variables())


def test_threads_share_a_problem():
    problem, rng = zoo()["filter"], np.random.default_rng(4)
    solve = compile_problem(problem)
    calls = [{"A": rng.normal(size=(4, 3)), "a": rng.normal(size=3)} for _ in range(2000)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda values: solve(**values)["x"], calls))
    np.testing.assert_array_equal(together, [solve(**values)["x"] for values in calls])


@pytest.mark.parametrize("conic", [False, True])
def test_infeasible_and_unbounded(conic):
    x, a, h = cp.Variable(3, name="x"), vector("a"), cp.Parameter(name="h")
    limit = cp.norm(x[:2]) <= 1 if conic else cp.abs(x[:2]) <= 1
    solve = compile_problem(cp.Problem(cp.Maximize(a @ x), [limit, x[0] + x[1] >= h, x[2] >= 0]))
    assert solve(a=[1, 0, -1], h=0).value == pytest.approx(1)
    infeasible, unbounded = solve(a=[1, 0, -1], h=3), solve(a=[1, 0, 1], h=0)
    assert (infeasible.solved, infeasible.status, infeasible.value) == (False, "infeasible", -np.inf)
    assert (unbounded.solved, unbounded.status, unbounded.value) == (False, "unbounded", np.inf)
    assert solve(a=[1, 0, -1], h=-np.inf).value == pytest.approx(1)
    assert solve(a=[1, 0, -1], h=np.inf).status == "infeasible"
    with pytest.raises(ValueError, match="x has no value, as the status is 'infeasible'"):
        infeasible["x"]
    with pytest.raises(KeyError, match="the names are x"):
        infeasible["u"]


def refused():
    x, a, k = cp.Variable(3, name="x"), vector("a"), cp.Parameter(name="k", nonneg=True)
    return {
        "not DPP: Parameters must enter affinely": k * cp.sum_squares(x - a),
        "not even convex": -cp.sum_squares(x),
        "integer and boolean": cp.sum_squares(cp.Variable(3, integer=True) - a),
        "complex": cp.norm(cp.Variable(3, complex=True) - a),
        "2 Parameters are named 'a'": cp.sum_squares(x - a - vector("a")),
        "2 Variables are named 'x'": cp.sum_squares(x - cp.Variable(3, name="x")),
        "no Variables": k,
        "NaN": cp.sum_squares(x - np.array([0, np.nan, 0])),
    }


@pytest.mark.parametrize("message", refused())
def test_refuses_with_the_cause(message):
    with pytest.raises(ValueError, match=message):
        compile_problem(cp.Problem(cp.Minimize(refused()[message])))
