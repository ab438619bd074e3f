import cvxpy as cp
import numpy as np
import pytest

from safe_control.appropo import ExactOracle, Oracle, Response, appropo
from safe_control.cmdp import evaluate, from_arrays
from safe_control.cmdp.evaluation import occupancy
from safe_control.cmdp.examples import rover

# One step with three actions, whose mixtures fill the triangle (0, 0), (1, 0), (0, 1).
TRIANGLE = from_arrays(np.ones((1, 3, 1)), {"x": [[0, 1, 0]], "y": [[0, 0, 1]]}, [1], 0.0)


def ball(centre, radius):
    return lambda z: [cp.norm(cp.hstack([z["x"], z["y"]]) - np.array(centre)) <= radius]


def rover_target(z):
    return [z["failure"] <= 0.2, z["return"] >= -0.17]


def test_the_rovers_target():
    found = appropo(ExactOracle(rover()), rover_target)
    values = evaluate(rover(), found.mixture)
    assert found.feasible
    assert values["failure"] <= 0.2 + 1e-8
    assert values["return"] >= -0.17 - 1e-8


def test_the_rovers_visitation_target():
    uniform = np.triu(np.ones((8, 8))).ravel() / 36

    def target(z):
        total = cp.sum(z["visits"])
        return [*rover_target(z), cp.norm(z["visits"] - total * uniform) <= 0.12 * total]

    cmdp = rover()
    found = appropo(ExactOracle(cmdp, visits=True), target)
    values, visits = evaluate(cmdp, found.mixture), cmdp.state_sum(occupancy(cmdp, found.mixture, 0.99))
    assert found.feasible
    assert values["failure"] <= 0.2 + 1e-8
    assert values["return"] >= -0.17 - 1e-8
    assert np.linalg.norm(visits / visits.sum() - uniform) <= 0.12 + 1e-8


def test_the_distance_to_a_ball_out_of_reach():
    found = appropo(ExactOracle(TRIANGLE), ball([2, 2], 1))
    assert found.converged
    assert not found.feasible
    assert found.distance == pytest.approx(1.5 * 2**0.5 - 1)
    assert found.values == pytest.approx({"x": 0.5, "y": 0.5}, abs=1e-4)


def test_one_return_is_optimised_over_a_ball():
    most = appropo(ExactOracle(TRIANGLE), ball([0, 0.5], 0.5), maximize="x")
    least = appropo(ExactOracle(TRIANGLE), ball([0.3, 0.3], 0.1), minimize="y")
    assert most.values == pytest.approx({"x": 0.5, "y": 0.5}, abs=1e-4)
    assert least.values == pytest.approx({"x": 0.3, "y": 0.2}, abs=1e-4)
    assert len(most.mixture.members) <= 3


def test_policies_that_the_target_does_not_need_are_left_out():
    """The first answer is (1, 0) and the second, (0, 1), is in the set by itself."""
    oracle = ExactOracle(TRIANGLE)
    answers = iter([oracle.respond(np.array(weights), None) for weights in ([1.0, 0], [0, 1.0])])
    oracle.respond = lambda weights, start: next(answers)
    found = appropo(oracle, lambda z: [z["y"] >= 0.5])
    assert (found.rounds, found.values) == (2, {"x": 0, "y": 1})


def test_running_out_of_rounds_is_not_a_proof():
    found = appropo(ExactOracle(TRIANGLE), ball([0.3, 0.3], 0.1), rounds=1)
    assert not found.feasible
    assert not found.converged


class Estimating(Oracle):
    """Its first estimates are off by `bias`, with a standard error of 0.01."""

    rounds = 8

    def __init__(self, bias):
        self.exact, self.bias = ExactOracle(TRIANGLE), bias
        self.shapes = self.exact.shapes

    def respond(self, weights, start):
        policy, returns, _ = self.exact.respond(weights, start)
        return Response(policy, returns + self.bias, np.full(2, 0.01))

    def measure(self, mixture):
        return self.exact.measure(mixture)


@pytest.mark.parametrize(("bias", "distance"), [(0.015, 0), (0.1, 0.08)])
def test_estimates_get_a_margin_and_the_verdict_rests_on_a_fresh_measurement(bias, distance):
    found = appropo(Estimating(bias), lambda z: [z["y"] >= 0.5], maximize="x")
    assert found.values["y"] == pytest.approx(0.52 - bias, abs=1e-6)
    assert found.distance == pytest.approx(distance, abs=1e-6)
    assert found.feasible == (distance == 0)


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        (lambda z: [z["w"] <= 1], {}, "unknown return 'w'; the returns are 'x', 'y'"),
        (lambda z: [], {"maximize": "w"}, "unknown return 'w'"),
        (lambda z: [cp.square(z["x"]) >= 1], {}, "must be convex"),
        (lambda z: [z["x"] >= 1, z["x"] <= 0], {}, "is empty"),
    ],
)
def test_a_bad_target_is_refused_before_the_oracle_is_asked(target, options, message):
    oracle = ExactOracle(TRIANGLE)
    oracle.respond = None
    with pytest.raises(ValueError, match=message):
        appropo(oracle, target, **options)
