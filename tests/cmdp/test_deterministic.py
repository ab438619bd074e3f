import itertools
from dataclasses import replace

import numpy as np
import pytest

from random_cmdps import deterministic_values, random_arrays
from safe_control.cmdp import from_arrays, solve
from safe_control.cmdp.examples import rover, two_state


def test_determinism_halves_the_gain_of_two_states():
    solution = solve(two_state(), deterministic=True)
    assert solution.values["gain"] == pytest.approx(0.25)
    assert solution.details == {"proven": True, "determinism_cost": pytest.approx(0.25)}


@pytest.mark.parametrize("seed", range(9))
def test_it_equals_the_best_of_all_deterministic_policies(seed):
    arrays = random_arrays(seed, states=4)
    cmdp = from_arrays(**arrays)
    gains = [v["gain"] for v in deterministic_values(arrays) if all(c.excess(v) <= 0 for c in cmdp.limits)]
    solution = solve(cmdp, deterministic=True)
    assert solution.feasible == bool(gains)
    assert not solution.randomised
    if gains:
        assert solution.values["gain"] == pytest.approx(max(gains))


def tour(edges):
    """Reward 1 on leaving vertex 0, with the value of returning every N steps."""
    count = len(edges)
    value = 1 / (1 - 2.0**-count)
    return from_arrays(
        np.tile(np.eye(count), (count, 1, 1)),
        {"home": np.outer(np.arange(count) == 0, np.ones(count))},
        np.arange(count) == 0,
        0.5,
        available=edges,
        constraints={"home": {"at_least": value, "at_most": value}},
    )


@pytest.mark.parametrize("seed", range(12))
def test_feasibility_is_a_hamiltonian_cycle(seed):
    rng = np.random.default_rng(seed)
    edges = rng.random((7, 7)) < 0.3
    edges[np.arange(7), rng.permutation(7)] = True
    orders = ((0, *rest) for rest in itertools.permutations(range(1, 7)))
    has_cycle = any(edges[order, np.roll(order, -1)].all() for order in orders)
    assert solve(tour(edges), deterministic=True).feasible == has_cycle


def test_the_petersen_graph_needs_randomising():
    pairs = list(itertools.combinations(range(5), 2))
    cmdp = tour([[not set(a) & set(b) for b in pairs] for a in pairs])
    solution = solve(cmdp, deterministic=True)
    assert solve(cmdp).feasible
    assert not solution.feasible
    assert solution.details["proven"]


def test_a_search_that_runs_out_of_time_claims_no_proof():
    solution = solve(rover(), deterministic=True, time_limit=1e-9)
    assert not solution.details["proven"]
    assert "1e-09 s" in solution.notes[0]


def test_it_takes_a_discount_for_each_reward():
    """With discount 0.9, comfort from moving right is 0.75 (-1 + 9) + 2.5, so the move is allowed."""
    solution = solve(replace(two_state(), discounts={"comfort": 0.9}), deterministic=True)
    assert solution.values == pytest.approx({"gain": 1, "comfort": 8.5})
    assert solution.details["determinism_cost"] is None
