"""Seeded random CMDPs, and their optimum by a method that shares no code with the product's solvers."""

import itertools

import numpy as np
from scipy.optimize import linprog

from safe_control.cmdp.arrays import from_arrays


def random_arrays(seed, states=None):
    """Arguments of from_arrays: up to 3 constraints of either side, in units from 0.01 to 100."""
    rng = np.random.default_rng(seed)
    count, width = states or rng.integers(2, 30), rng.integers(2, 5)
    transitions = rng.dirichlet(np.full(count, rng.choice([0.05, 0.3, 1.0])), (count, width))
    discount = rng.choice([0.5, 0.9, 0.95, 0.99])
    names = ["gain", "a", "b", "c"][: 2 + seed % 3]
    rewards = {name: rng.random((count, width)) * 10.0 ** rng.integers(-2, 3) for name in names}
    arrays = {"transitions": transitions, "rewards": rewards, "discount": discount}
    arrays["initial"] = rng.dirichlet(np.ones(count))
    # Some policy meets these thresholds exactly, so the problem is feasible.
    witness = dense_values(arrays, rng.dirichlet(np.full(width, 0.5), count))
    constraints = {name: {str(rng.choice(["at_most", "at_least"])): witness[name]} for name in names[1:]}
    return arrays | {"maximize": "gain", "constraints": constraints}


def random_cmdp(seed, states=None):
    return from_arrays(**random_arrays(seed, states))


def dense_values(arrays, table):
    chain = np.einsum("sa,sat->st", table, arrays["transitions"])
    visits = np.linalg.solve(np.eye(len(chain)) - arrays["discount"] * chain.T, arrays["initial"])
    return {name: visits @ (table * reward).sum(axis=1) for name, reward in arrays["rewards"].items()}


def deterministic_values(arrays):
    """The values of every deterministic policy."""
    count, width, _ = arrays["transitions"].shape
    choices = itertools.product(range(width), repeat=count)
    return [dense_values(arrays, np.eye(width)[list(actions)]) for actions in choices]


def dual_optimum(arrays):
    """The optimum and its multipliers, from the Bellman inequalities over state values and multipliers."""
    count, width, _ = arrays["transitions"].shape
    limits = [
        (1 if side == "at_least" else -1, arrays["rewards"][name].ravel(), threshold)
        for name, sides in arrays["constraints"].items()
        for side, threshold in sides.items()
    ]
    bellman = arrays["discount"] * arrays["transitions"].reshape(-1, count) - np.eye(count).repeat(width, 0)
    answer = linprog(
        [*arrays["initial"], *(-sign * threshold for sign, _, threshold in limits)],
        np.column_stack([bellman, *(sign * reward for sign, reward, _ in limits)]),
        -arrays["rewards"]["gain"].ravel(),
        bounds=[(None, None)] * count + [(0, None)] * len(limits),
        options={"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10},
    )
    assert answer.success
    return answer.fun, answer.x[count:]
