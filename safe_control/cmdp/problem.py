"""A finite constrained MDP, stored as one row for each pair of a state and an action available in it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from safe_control.cmdp.checks import check_problem
from safe_filters.arrays import Floats, Ints


class Limit(NamedTuple):
    """One side of a constraint: sign * value <= sign * threshold."""

    reward: str
    side: str
    threshold: float

    @property
    def sign(self) -> float:
        return 1.0 if self.side == "at_most" else -1.0

    def excess(self, values: Mapping[str, Any]) -> Any:
        """By how much the values, numbers or cvxpy expressions, break this limit."""
        return self.sign * (values[self.reward] - self.threshold)

    def __str__(self) -> str:
        return f"{self.reward} {'<=' if self.sign > 0 else '>='} {self.threshold:.9g}"


def as_constraints(limits: Sequence[Limit]) -> dict[str, dict[str, float]]:
    constraints: dict[str, dict[str, float]] = {}
    for reward, side, threshold in limits:
        constraints.setdefault(reward, {})[side] = threshold
    return constraints


@dataclass(frozen=True, eq=False, repr=False)
class CMDP:
    """Optimise the expected discounted sum of one reward, with bounds on the sums of others.

    Build one with `from_arrays`, `from_dict`, `from_toy_text` or `load`, and vary it with
    `dataclasses.replace`. Pairs are sorted by state. A state without pairs ends the episode.
    With neither `maximize` nor `minimize`, any policy that meets the constraints is a solution.
    """

    states: Sequence[str]
    actions: Sequence[str]  # (pairs,) the name of each pair's action
    pair_state: Ints  # (pairs,)
    pair_action: Ints  # (pairs,) the action's number in the Gymnasium env and in a policy table
    transitions: sparse.csr_array  # (pairs, states)
    rewards: Mapping[str, Floats]  # (pairs,) each
    initial: Floats  # (states,)
    discount: float
    maximize: str | None = None
    minimize: str | None = None
    constraints: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    discounts: Mapping[str, float] = field(default_factory=dict)  # for rewards that do not use `discount`
    forbidden: Sequence[str] = ()

    def __post_init__(self) -> None:
        check_problem(self)
        # An excess of rounding size would grow by 1 / (1 - discount) in every value.
        rescale = sparse.diags_array(1 / self.transitions.sum(axis=1))
        object.__setattr__(self, "transitions", (rescale @ self.transitions).tocsr())
        object.__setattr__(self, "initial", self.initial / self.initial.sum())

    def __repr__(self) -> str:
        return f"CMDP({len(self.states)} states, {len(self.actions)} pairs, rewards {list(self.rewards)})"

    def describe(self, pair: int) -> str:
        return f"state {self.states[self.pair_state[pair]]!r}, action {self.actions[pair]!r}"

    @property
    def objective(self) -> dict[str, float]:
        """Weights on the rewards whose sum is maximised."""
        return {name: sign for name, sign in ((self.maximize, 1.0), (self.minimize, -1.0)) if name}

    @property
    def limits(self) -> list[Limit]:
        return [Limit(name, *bound) for name, sides in self.constraints.items() for bound in sides.items()]

    @property
    def used(self) -> list[str]:
        """The rewards in the objective and the constraints."""
        return list(dict.fromkeys([*self.objective, *self.constraints]))

    def discount_of(self, reward: str) -> float:
        return self.discounts.get(reward, self.discount)

    def common_discount(self, rewards: Sequence[str] | None = None) -> float:
        """The discount that these rewards share, by default the `used` ones, or a ValueError."""
        used = {name: self.discount_of(name) for name in (self.used if rewards is None else rewards)}
        if len(set(used.values())) > 1:
            raise ValueError(
                f"the rewards have different discounts, {used}: no one occupancy measure gives all their "
                "values, so the linear program does not apply and the problem is NP-hard. Give them one "
                "discount, evaluate a policy of your own, or search the deterministic policies"
            )
        return next(iter(used.values()), self.discount)

    def scale(self, reward: str) -> float:
        """The size of a reward, by which solvers divide it so that its unit does not matter."""
        return float(np.abs(self.rewards[reward]).max()) or 1.0

    def normalised(self) -> "CMDP":
        """The same problem with every reward of size 1."""
        scales = {name: self.scale(name) for name in self.rewards}
        limits = [limit._replace(threshold=limit.threshold / scales[limit.reward]) for limit in self.limits]
        rewards = {name: reward / scales[name] for name, reward in self.rewards.items()}
        return replace(self, rewards=rewards, constraints=as_constraints(limits))

    def weighted(self, weights: Mapping[str, float]) -> Floats:
        """The reward sum_i weights[i] * rewards[i], of shape (pairs,)."""
        return sum((w * self.rewards[name] for name, w in weights.items()), np.zeros(len(self.actions)))

    def by_state(self, numbers: Floats) -> sparse.csr_array:
        """The matrix (states, pairs) that weights each state's pairs by `numbers` and sums them."""
        return sparse.csr_array((numbers, np.arange(len(numbers)), self.first_pair))

    def state_max(self, numbers: Floats) -> Floats:
        """For each pair, the largest of `numbers` in its state."""
        largest = np.full(len(self.states), -np.inf)
        np.maximum.at(largest, self.pair_state, numbers)
        return largest[self.pair_state]

    def state_sum(self, numbers: Floats | NDArray[np.bool_]) -> Floats:
        """For each state, the sum of `numbers` over its pairs."""
        return np.bincount(self.pair_state, numbers, len(self.states)).astype(float)

    @cached_property
    def first_pair(self) -> Ints:
        """State s owns the pairs first_pair[s]:first_pair[s + 1]."""
        return np.searchsorted(self.pair_state, np.arange(len(self.states) + 1))

    @cached_property
    def doomed(self) -> NDArray[np.bool_]:
        """The states from which every policy may reach a forbidden one, at any later time."""
        doomed = np.isin(self.states, self.forbidden)
        entering = self.transitions.T.tocsr()
        risky = np.zeros(len(self.actions), dtype=bool)
        choices = np.diff(self.first_pair)
        waiting = np.flatnonzero(doomed)
        while len(waiting):
            rows = entering[waiting]
            pairs = np.unique(rows.indices[(rows.data > 0) & ~risky[rows.indices]])
            risky[pairs] = True
            owners = self.pair_state[pairs]
            np.subtract.at(choices, owners, 1)
            waiting = np.unique(owners[(choices[owners] == 0) & ~doomed[owners]])
            doomed[waiting] = True
        return doomed

    @cached_property
    def allowed(self) -> NDArray[np.bool_]:
        """The pairs that solvers may use. Doomed states keep theirs, as no allowed pair leads to one."""
        return (self.transitions @ self.doomed == 0) | self.doomed[self.pair_state]

    @property
    def doomed_start(self) -> str | None:
        """Why no policy keeps out of the forbidden states, if none does."""
        for state in np.flatnonzero(self.doomed & (self.initial > 0)).tolist():
            return f"from the start {self.states[state]!r}, every policy may reach a forbidden state"
        return None
