"""Small CMDPs with known answers, and generators of larger ones."""

from typing import Any

import numpy as np
from scipy import sparse

from safe_control.cmdp.arrays import from_arrays
from safe_control.cmdp.problem import CMDP

MOVES = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}


def two_state(start_left: float = 0.75) -> CMDP:
    """For b = `start_left` >= 1/2, the best policy stays left with probability (2b - 1) / b."""
    return from_arrays(
        [[[1, 0], [0, 1], [0, 0]], [[0, 0], [0, 0], [0, 1]]],
        {"gain": [[0, 1, 0], [0, 0, 1]], "comfort": [[0, -1, 0], [0, 0, 1]]},
        [start_left, 1 - start_left],
        0.0,
        available=[[1, 1, 0], [0, 0, 1]],
        states=["L", "R"],
        actions=["left", "right", "stay"],
        maximize="gain",
        constraints={"comfort": {"at_least": 0.0}},
    )


def grid_transitions(side: int, slip: float) -> sparse.csr_array:
    """(4 side^2, side^2): the four MOVES between walls, with a random move at probability `slip`."""
    cells = np.arange(side * side)
    row, column = np.divmod(cells, side)
    reached = [
        np.clip(row + down, 0, side - 1) * side + np.clip(column + right, 0, side - 1)
        for down, right in MOVES.values()
    ]
    moves = sparse.eye_array(len(cells), format="csr")[np.transpose(reached).ravel()]
    return sparse.kron(sparse.eye_array(len(cells)), (1 - slip) * np.eye(4) + slip / 4, "csr") @ moves


def rover(**task: Any) -> CMDP:
    """The 8x8 Mars rover of Miryoosefi et al. (2019), with the rewards "return" and "failure".

    By default it maximises the return at a failure of at most 0.2.
    """
    rocks = np.isin(np.arange(64), [19, 22, 41, 42, 49, 52, 54, 59])
    going = ~rocks & (np.arange(64) != 63)
    transitions = grid_transitions(8, slip=0.05)
    rewards = {"return": -0.01 * (transitions @ going), "failure": transitions @ rocks}
    return from_arrays(
        transitions,
        {name: reward.reshape(64, 4) for name, reward in rewards.items()},
        np.arange(64) == 0,
        0.99,
        available=np.outer(going, np.ones(4)),
        actions=list(MOVES),
        **(task or {"maximize": "return", "constraints": {"failure": {"at_most": 0.2}}}),
    )
