import cvxpy as cp
import numpy as np
import pytest

from safe_filters.compiled import compile_problem

GOOD = {"G": np.array([[1.0, 0.0], [2.0, 1.0]]), "h": np.array([0.0, 1.0]), "u0": np.array([-1.0, 0.0])}


@pytest.fixture(scope="module", params=["daqp", "clarabel"])
def solve(request):
    u = cp.Variable(2, name="u")
    G, h, u0 = (cp.Parameter(value.shape, name=name) for name, value in GOOD.items())
    constraints = [G @ u >= h] + [cp.norm(u) <= 5] * (request.param == "clarabel")
    return compile_problem(cp.Problem(cp.Minimize(cp.sum_squares(u - u0)), constraints))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"G": np.array([[1, np.nan], [0, 1]])}, "G contains NaN"),
        ({"h": [np.nan, 0]}, "h contains NaN"),
        ({"u0": [0, np.nan], "G": np.zeros((2, 2))}, "u0 contains NaN"),
        ({"u0": [np.inf, 0]}, "u0 contains infinity"),
        ({"G": np.full((2, 2), -np.inf)}, "G contains infinity"),
        ({"G": np.ones(4)}, r"G must have shape \(2, 2\), got shape \(4,\)"),
        ({"h": 1.0}, r"h must have shape \(2,\)"),
        ({"h": None}, "h must be real numbers"),
        ({"h": ["1", "2"]}, "h must be real numbers"),
        ({"h": np.array([1j, 0])}, "h must be real numbers"),
        ({"H": 1.0}, "H is unknown: the Parameters are"),
    ],
)
def test_bad_values_are_named(solve, change, message):
    with pytest.raises(ValueError, match=message):
        solve(**GOOD | change)


def test_a_missing_value_is_named(solve):
    with pytest.raises(ValueError, match="u0 is missing"):
        solve(G=GOOD["G"], h=GOOD["h"])


@pytest.mark.parametrize(
    "form",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        lambda value: value.astype(np.float32),
        lambda value: value.astype(int),
        lambda value: value.astype(">f8"),
        lambda value: np.repeat(value, 2, axis=-1)[..., ::2],
    ],
)
def test_any_form_of_array_serves(solve, form):
    answer = solve(**{name: form(value) for name, value in GOOD.items()})
    np.testing.assert_allclose(answer["u"], [0.2, 0.6], atol=1e-6)


@pytest.mark.parametrize(
    ("attributes", "value"),
    [
        ({"nonneg": True}, [[1, 0], [0, -1]]),
        ({"nonpos": True}, [[1, 0], [0, -1]]),
        ({"bounds": [0, 1]}, [[2, 0], [0, 1]]),
        ({"symmetric": True}, [[1, 0], [1, 1]]),
        ({"PSD": True}, [[1, 2], [2, 1]]),
        ({"diag": True}, [[1, 0], [1, 1]]),
        ({"sparsity": ([0], [1])}, [[0, 0], [1, 0]]),
        ({"integer": True}, [[0.5, 0], [0, 0]]),
    ],
)
def test_declared_attributes_are_enforced(attributes, value):
    M, X = cp.Parameter((2, 2), name="self", **attributes), cp.Variable((2, 2), name="X")
    solve = compile_problem(cp.Problem(cp.Minimize(cp.sum_squares(X - M))))
    assert solve(self=np.zeros((2, 2))).solved
    with pytest.raises(ValueError, match=r"self .* declared"):
        solve(self=value)


def test_infinities_that_cancel_are_refused():
    x, a, b = cp.Variable(name="x"), cp.Parameter(name="a"), cp.Parameter(name="b")
    solve = compile_problem(cp.Problem(cp.Minimize(cp.square(x)), [x >= a - b]))
    assert solve(a=1, b=np.inf)["x"] == 0
    with pytest.raises(ValueError, match="cancel"):
        solve(a=np.inf, b=np.inf)
