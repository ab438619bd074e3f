"""Policies of a CMDP, and their exact values.

Solvers hold a stationary policy as its probability for each state-action pair, of shape (pairs,).
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy import sparse

from safe_control.cmdp.checks import SUM_TOLERANCE, check_known
from safe_control.cmdp.linear import linear_solver
from safe_control.cmdp.problem import CMDP
from safe_control.mixture import Mixture
from safe_filters.arrays import Floats

Table = dict[str, dict[str, float]]


def evaluate(cmdp: CMDP, policy: Any) -> dict[str, float]:
    """The expected discounted sum of each reward, with the reward's own discount.

    `policy` is {state: {action: probability}}, an array (states, actions) or (pairs,), or a Mixture of those.
    """
    visits = {d: occupancy(cmdp, policy, d) for d in set(map(cmdp.discount_of, cmdp.rewards))}
    return {name: float(visits[cmdp.discount_of(name)] @ reward) for name, reward in cmdp.rewards.items()}


def stationary(cmdp: CMDP, policy: Any) -> Table:
    """The stationary policy with the same occupancy as a mixture, and so with the same values."""
    return as_table(cmdp, normalise(cmdp, occupancy(cmdp, policy, cmdp.common_discount(list(cmdp.rewards)))))


def occupancy(cmdp: CMDP, policy: Any, discount: float) -> Floats:
    """x(s, a) = sum_t discount^t P(s_t = s, a_t = a), of shape (pairs,)."""
    if isinstance(policy, Mixture):
        return policy.weights @ np.array([occupancy(cmdp, member, discount) for member in policy.members])
    probabilities = as_probabilities(cmdp, policy)
    return bellman_solver(cmdp, probabilities, discount)(cmdp.initial, "T")[cmdp.pair_state] * probabilities


def bellman_solver(cmdp: CMDP, policy: Floats, discount: float) -> Callable[..., Floats]:
    """Solve with I - discount * P. `solver(r)` gives state values and `solver(initial, "T")` state visits."""
    return linear_solver(
        sparse.eye_array(len(cmdp.states)) - cmdp.by_state(discount * policy) @ cmdp.transitions
    )


def greedy(cmdp: CMDP, scores: Floats) -> Floats:
    """The deterministic policy that takes each state's first allowed action of highest score."""
    scores = np.where(cmdp.allowed, scores, -np.inf)
    best = np.flatnonzero(scores == cmdp.state_max(scores))
    policy = np.zeros(len(scores))
    policy[best[np.diff(cmdp.pair_state[best], prepend=-1) > 0]] = 1.0
    return policy


def normalise(cmdp: CMDP, weights: Floats) -> Floats:
    """The policy proportional to `weights` in each state; where they are zero, the first allowed action."""
    weights = np.where(cmdp.allowed, np.maximum(weights, 0.0), 0.0)
    totals = cmdp.state_sum(weights)[cmdp.pair_state]
    return np.divide(weights, totals, out=greedy(cmdp, weights), where=totals > 0)


def as_table(cmdp: CMDP, policy: Floats) -> Table:
    table: Table = {}
    for state, action, probability in zip(cmdp.pair_state, cmdp.actions, policy.tolist(), strict=True):
        table.setdefault(cmdp.states[state], {})[action] = probability
    return table


def as_probabilities(cmdp: CMDP, policy: Any) -> Floats:
    """A user's stationary policy as checked probabilities (pairs,)."""
    if isinstance(policy, Mapping):
        policy = _from_table(cmdp, policy)
    probabilities = np.asarray(policy, dtype=float)
    table = (len(cmdp.states), int(cmdp.pair_action.max()) + 1)
    if probabilities.ndim == 2 and len(probabilities) == table[0] and probabilities.shape[1] >= table[1]:
        probabilities = probabilities[cmdp.pair_state, cmdp.pair_action]
    if probabilities.shape != cmdp.pair_state.shape:
        shapes = f"{table} or {cmdp.pair_state.shape}"
        raise ValueError(f"a policy array must have shape {shapes}, got {probabilities.shape}")
    totals = cmdp.state_sum(probabilities)[cmdp.pair_state]
    for pair in np.flatnonzero(~(probabilities >= 0) | (np.abs(totals - 1) > SUM_TOLERANCE)).tolist():
        raise ValueError(
            f"policy: {cmdp.describe(pair)} has probability {probabilities[pair]} of the state's "
            f"{totals[pair]:.9g}; a state's probabilities must be at least 0 and sum to 1"
        )
    return probabilities / totals


def _from_table(cmdp: CMDP, table: Mapping[Any, Mapping[Any, float]]) -> Floats:
    numbers = {name: state for state, name in enumerate(cmdp.states)}
    check_known(map(str, table), numbers, "state", "policy")
    probabilities = np.zeros(len(cmdp.actions))
    for name, choices in table.items():
        state = numbers[str(name)]
        pairs = {cmdp.actions[pair]: pair for pair in range(*cmdp.first_pair[state : state + 2])}
        check_known(map(str, choices), pairs, "action", f"policy, state {name!r}")
        probabilities[[pairs[str(action)] for action in choices]] = list(choices.values())
    return probabilities
