import runpy
from pathlib import Path

import pytest


def run(name, **arguments):
    return runpy.run_path(str(Path(__file__).parents[2] / "examples" / f"{name}.py"))["main"](**arguments)


@pytest.mark.parametrize("name", ["panda_gym_keep_out", "own_urdf"])
def test_the_filter_stops_a_collision_and_comes_close(name):
    unfiltered, filtered = run(name)
    assert unfiltered < 0 <= filtered < 0.02


def test_a_custom_constraint_binds():
    most_used, cost = run("custom_cvxpy_constraint", episodes=4)
    assert most_used == pytest.approx(1, abs=1e-5)
    assert cost == 0


def test_a_trained_agent_is_protected():
    (_, violations), (successes, remaining) = run("protect_sb3_agent", steps=5000, episodes=10)
    assert violations > 0
    assert successes > 0
    assert remaining == 0
