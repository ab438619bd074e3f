"""What a CMDP must satisfy. Each message names the entry at fault."""

from collections.abc import Collection, Iterable
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from safe_filters.arrays import finite

if TYPE_CHECKING:
    from safe_control.cmdp.problem import CMDP

MAX_PAIRS = 2_000_000
MAX_PROBABILITIES = 20_000_000
SUM_TOLERANCE = 1e-6  # lets float32 arrays and seven typed digits through


def check_known(names: Iterable[str], valid: Collection[str], kind: str, where: str) -> None:
    for name in names:
        if name not in valid:
            choices = ", ".join(map(repr, islice(valid, 10))) + (", ..." if len(valid) > 10 else "")
            raise ValueError(f"{where}: unknown {kind} {name!r}; the {kind}s are {choices}")


def check_problem(cmdp: "CMDP") -> None:
    if not 0 < len(cmdp.actions) <= MAX_PAIRS or cmdp.transitions.nnz > MAX_PROBABILITIES:
        raise ValueError(
            f"a problem may have 1 to {MAX_PAIRS:,} state-action pairs and {MAX_PROBABILITIES:,} nonzero "
            f"probabilities; this one has {len(cmdp.actions):,} and {cmdp.transitions.nnz:,}"
        )
    _check_task(cmdp)
    _check_probabilities(cmdp)
    for name, reward in cmdp.rewards.items():
        for pair in np.flatnonzero(~(np.abs(reward) < 1e100)).tolist():
            raise ValueError(f"{cmdp.describe(pair)}: reward {name!r} is {reward[pair]}; it must be finite")


def _check_task(cmdp: "CMDP") -> None:
    if cmdp.maximize and cmdp.minimize:
        raise ValueError("give either maximize or minimize, not both")
    check_known(cmdp.objective, cmdp.rewards, "reward", "maximize" if cmdp.maximize else "minimize")
    check_known(cmdp.constraints, cmdp.rewards, "reward", "constraints")
    check_known(cmdp.discounts, cmdp.rewards, "reward", "discounts")
    check_known(cmdp.forbidden, dict.fromkeys(cmdp.states), "state", "forbidden")
    discounts = {f"discounts.{name}": discount for name, discount in cmdp.discounts.items()}
    for where, discount in {"discount": cmdp.discount, **discounts}.items():
        if not 0 <= discount < 1:
            raise ValueError(f"{where} must be in [0, 1), got {discount}")
    for name, sides in cmdp.constraints.items():
        if not sides:
            raise ValueError(f"constraints.{name}: give at_least, at_most or both")
        check_known(sides, ("at_least", "at_most"), "key", f"constraints.{name}")
        for side, threshold in sides.items():
            finite(threshold, f"constraints.{name}.{side}", ())
        if sides.get("at_least", -np.inf) > sides.get("at_most", np.inf):
            raise ValueError(f"constraints.{name}: at_least is above at_most")


def _check_probabilities(cmdp: "CMDP") -> None:
    entries = cmdp.transitions.tocoo()
    for k in np.flatnonzero(~(entries.data >= 0)).tolist():
        where, state = cmdp.describe(entries.row[k]), cmdp.states[entries.col[k]]
        raise ValueError(f"{where}: the probability of {state!r} is {entries.data[k]}; it must be in [0, 1]")
    sums = cmdp.transitions.sum(axis=1)
    for pair in np.flatnonzero(np.abs(sums - 1) > SUM_TOLERANCE).tolist():
        raise ValueError(f"{cmdp.describe(pair)}: the probabilities sum to {sums[pair]:.9g}, not 1")
    for k in np.flatnonzero(~(cmdp.initial >= 0)).tolist():
        raise ValueError(
            f"initial: the probability of {cmdp.states[k]!r} is {cmdp.initial[k]}; it must be in [0, 1]"
        )
    if abs(cmdp.initial.sum() - 1) > SUM_TOLERANCE:
        raise ValueError(f"initial: the probabilities sum to {cmdp.initial.sum():.9g}, not 1")
