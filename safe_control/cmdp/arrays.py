"""CMDPs from dense or sparse arrays, and from the tables of Gymnasium's toy-text envs."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from safe_control.cmdp.problem import CMDP


def from_arrays(
    transitions: Any,
    rewards: Mapping[str, ArrayLike],
    initial: ArrayLike,
    discount: float,
    *,
    available: ArrayLike | None = None,
    states: Sequence[str] | None = None,
    actions: Sequence[str] | None = None,
    forbidden: Sequence[str | int] = (),
    **task: Any,
) -> CMDP:
    """A CMDP of S states and A actions, which are named "0", "1", ... unless names are given.

    `transitions` is dense (S, A, S), or dense or sparse (S * A, S) with the row s * A + a. Each reward is
    (S, A) and `initial` is (S,). `available` (S, A) marks the actions of each state; a state with none ends
    the episode. `task` holds `maximize` or `minimize`, `constraints` and `discounts`.
    """
    if not sparse.issparse(transitions):
        transitions = np.asarray(transitions, dtype=float)
    count, shape = np.size(initial), transitions.shape
    if not (count and len(shape) > 1 and shape[-1] == count) or (
        shape[0] % count if len(shape) == 2 else shape[:-2] != (count,)
    ):
        raise ValueError(
            f"with {count} states in initial, transitions must have shape ({count}, A, {count}) or "
            f"({count} * A, {count}), got {shape}"
        )
    rows = sparse.csr_array(transitions.reshape((-1, count)), dtype=float)
    table = (count, rows.shape[0] // count)
    mask = np.ones(table) if available is None else _shaped(available, "available", table)
    pair_state, pair_action = np.nonzero(mask)
    action_names = _names(actions, "actions", table[1])
    return CMDP(
        states=_names(states, "states", count),
        actions=[action_names[action] for action in pair_action],
        pair_state=pair_state,
        pair_action=pair_action,
        transitions=rows[np.flatnonzero(mask)],
        rewards={name: _shaped(r, f"reward {name!r}", table)[mask != 0] for name, r in rewards.items()},
        initial=_shaped(initial, "initial", (count,)),
        discount=discount,
        forbidden=[str(state) for state in forbidden],
        **task,
    )


def from_toy_text(
    env: Any,
    discount: float,
    rewards: Mapping[str, Callable[[int, int, int], float]] | None = None,
    **task: Any,
) -> CMDP:
    """The CMDP of an env with a table `P`, such as FrozenLake, CliffWalking or Taxi, without its time limit.

    The env's own reward is "reward", and is maximised unless `task` says otherwise. `rewards` adds others, as
    functions of (state, action, next state). A transition that terminates leads to the last state, "end".
    """
    world = env.unwrapped
    if not (hasattr(world, "P") and hasattr(world, "initial_state_distrib")):
        raise ValueError(f"{world} is not a toy-text env: it needs the tables P and initial_state_distrib")
    count, width = len(world.P), int(world.action_space.n)
    forbidden = {str(state) for state in task.get("forbidden", ())}
    transitions = sparse.dok_array(((count + 1) * width, count + 1))
    extra = rewards or {}
    expected = {name: np.zeros((count + 1, width)) for name in ("reward", *extra)}
    for state, action in np.ndindex(count, width):
        for probability, reached, reward, terminated in world.P[state][action]:
            # A forbidden state must show as the destination even where entering it ends the episode.
            column = count if terminated and str(reached) not in forbidden else reached
            transitions[state * width + action, column] += probability
            earned = {"reward": reward} | {name: earn(state, action, reached) for name, earn in extra.items()}
            for name, amount in earned.items():
                expected[name][state, action] += probability * amount
    return from_arrays(
        transitions,
        expected,
        np.append(world.initial_state_distrib, 0.0),
        discount,
        available=np.vstack([np.ones((count, width)), np.zeros(width)]),
        states=[*map(str, range(count)), "end"],
        **(task if "minimize" in task else {"maximize": "reward", **task}),
    )


def _shaped(value: ArrayLike, name: str, shape: tuple[int, ...]) -> np.ndarray:
    array = np.asarray(value, dtype=float)
    if array.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, got {array.shape}")
    return array


def _names(given: Sequence[str] | None, kind: str, count: int) -> list[str]:
    names = [str(name) for name in (range(count) if given is None else given)]
    if not len(names) == len(set(names)) == count:
        raise ValueError(f"{kind} must be {count} different names, got {len(set(names))} among {len(names)}")
    return names
