"""Where a system can rest, found from its dynamics alone."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from safe_filters.arrays import Floats

Advance = Callable[[Floats, Floats], Floats]  # (state, action) -> the state one control period later
Mask = NDArray[np.bool_]

STILL = 1e-9  # the largest change in one period that counts as rest
SHIFTS = (-2.9, -0.37, -0.031, 0.031, 0.37, 2.9)  # unround, to miss the periods of angles


class Rest(NamedTuple):
    """`action` holds the system at `state`, and wherever the `free` coordinates are moved, as in `places`."""

    state: Floats
    action: Floats
    free: Mask
    places: Floats


def jacobian(function: Callable[[Floats], Floats], point: Floats) -> Floats:
    step = 1e-6
    return np.transpose([function(point + e) - function(point - e) for e in step * np.eye(len(point))]) / (
        2 * step
    )


def linearise(advance: Advance, state: Floats, action: Floats) -> tuple[Floats, Floats]:
    return jacobian(lambda x: advance(x, action), state), jacobian(lambda u: advance(state, u), action)


def equilibrium(advance: Advance, guess: Floats, low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """Return a state near `guess` and the action that holds it. Newton steps prefer to move the action."""
    state, action, preference = guess, (low + high) / 2, 1e4 * (high - low)
    for _ in range(20):
        drift = advance(state, action) - state
        if abs(drift).max() < STILL / 100 or not np.isfinite(drift).all():
            break
        a, b = linearise(advance, state, action)
        change = np.linalg.lstsq(np.hstack([a - np.eye(len(a)), b * preference]), -drift, rcond=1e-12)[0]
        state, action = state + change[: len(a)], np.clip(action + preference * change[len(a) :], low, high)
    if not rests(advance, state, action):
        raise ValueError(
            f"no action within the limits holds the system still near rest={guess}: "
            "give another rest state, or a Backup with its travel"
        )
    return state, action


def rests(advance: Advance, state: Floats, action: Floats) -> bool:
    return bool(abs(advance(state, action) - state).max() < STILL)


def free_coordinates(advance: Advance, state: Floats, action: Floats) -> Mask:
    """Return the coordinates in which a small move leaves the system at rest."""
    return np.array([rests(advance, state + move, action) for move in 1e-3 * np.eye(len(state))])


def rest_options(
    advance: Advance, state: Floats, action: Floats, margin: Callable[[Floats], float]
) -> list[Rest]:
    """Return ways to come to rest, the least timid first.

    The first frees every coordinate along which the system rests. The second frees only those that
    do not change the dynamics of the others, so that one gain works everywhere.
    """
    free = free_coordinates(advance, state, action)
    home = _safe_place(state, free, margin)
    along = [[p for p in home + np.outer(SHIFTS, axis) if margin(p) > 0] for axis in np.eye(len(state))]
    for axis in np.flatnonzero(free):
        free[axis] = all(rests(advance, place, action) for place in [home, *along[axis]])
    if not rests(advance, home, action):
        raise ValueError(f"the rest state {state} breaks a constraint: give one that is safe")

    def others(place: Floats) -> Floats:
        return np.hstack(linearise(advance, place, action))[~free]

    at_home, uniform = others(home), free.copy()
    for axis in np.flatnonzero(free):
        uniform[axis] = all(np.allclose(others(place), at_home, atol=1e-6) for place in along[axis])
    return [
        Rest(home, action, mask, np.array([home, *(p for axis in np.flatnonzero(mask) for p in along[axis])]))
        for mask in ([free] if (uniform == free).all() else [free, uniform])
    ]


def _safe_place(state: Floats, free: Mask, margin: Callable[[Floats], float]) -> Floats:
    """Return the safest of some rest states, looking further away until one is safe."""
    moves = np.random.default_rng(0).uniform(-1, 1, (64, len(state))) * free
    for radius in (0.1, 1.0, 10.0, 100.0):
        place = max([state, *(state + radius * moves)], key=margin)
        if margin(place) > 0:
            return place
    raise ValueError(f"the rest state {state} breaks a constraint: give one that is safe")
