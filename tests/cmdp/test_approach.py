from dataclasses import replace

import pytest

from random_cmdps import dual_optimum, random_arrays
from safe_control.cmdp import evaluate, from_arrays, solve
from safe_control.cmdp.examples import two_state


@pytest.mark.parametrize("seed", range(100, 112))
def test_appropo_reaches_the_optimum_with_a_mixture(seed):
    arrays = random_arrays(seed)
    solution = solve(from_arrays(**arrays), "appropo")
    assert solution.feasible
    assert solution.values["gain"] == pytest.approx(dual_optimum(arrays)[0], rel=1e-6)
    assert evaluate(solution.cmdp, solution.mixture) == pytest.approx(solution.values)


@pytest.mark.parametrize("method", ["lp", "appropo"])
def test_a_conflict_leaves_out_the_innocent_and_gives_thresholds_that_work(method):
    """gain + comfort is 0.5 under every policy, so (0.8, 0) is 0.15 too much in each."""
    cmdp = two_state()
    limits = {"wear": {"at_most": 5}, "gain": {"at_least": 0.8}, "comfort": {"at_least": 0}}
    cmdp = replace(cmdp, rewards={**cmdp.rewards, "wear": cmdp.rewards["gain"]}, constraints=limits)
    solution = solve(cmdp, method)
    assert not solution.feasible
    assert solution.details["conflict"] == ["gain", "comfort"]
    nearest = solution.details["nearest"]
    assert nearest["wear"] == {"at_most": 5}
    assert [nearest[name]["at_least"] for name in ("gain", "comfort")] == pytest.approx(
        [0.65, -0.15], abs=1e-5
    )
    assert solve(replace(cmdp, constraints=nearest), method).feasible
    if method == "appropo":
        assert solution.details["distance"] == pytest.approx(0.15 * 2**0.5)


@pytest.mark.parametrize("sides", [{"at_least": 0.3}, {"at_least": 0.250001}, {"at_most": -1}])
def test_one_constraint_can_be_impossible_by_itself(sides):
    solution = solve(replace(two_state(), constraints={"comfort": sides}))
    assert not solution.feasible
    assert solution.details["conflict"] == ["comfort"]
    assert solve(replace(two_state(), constraints=solution.details["nearest"])).feasible
