"""The backup controller and its terminal set: the user's, or designed about a rest state."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_discrete_are, solve_discrete_lyapunov

from safe_filters.arrays import Floats
from safe_filters.compiling import cached
from safe_filters.dynamics.functions import Function, Law
from safe_filters.dynamics.rest import Advance, Rest, jacobian, linearise

AUTHORITY = 0.9  # the designed backup leaves the rest of the action's range for correcting errors
TIME_SCALES = [2**power for power in range(9)]  # control periods
SAMPLES = 96
TRAVEL_FACTOR = 2.0  # on the travel of the linearised system


@dataclass(frozen=True)
class Backup:
    """The user's backup: `controller(state)` gives an action that brings the system to rest.

    `travel(state)`, shape (n,), bounds how far each coordinate can still move under the controller. It is
    infinite where no bound is known, and tends to zero at rest. By default it is computed about the model's
    rest state. If `parameters` is given, both functions take that vector as a second argument.
    """

    controller: Function
    travel: Function | None = None
    parameters: Floats | None = None


@cached
def _linear_control(state: Floats, parameters: Floats) -> Floats:
    """`parameters` has a row for each action: low, high, offset, gains."""
    width = len(state) + 3
    action = np.empty(len(parameters) // width)
    for row in range(len(action)):
        first = row * width
        value = parameters[first + 2]
        for axis in range(len(state)):
            value -= parameters[first + 3 + axis] * state[axis]
        action[row] = min(max(value, parameters[first]), parameters[first + 1])
    return action


@cached
def _ellipsoid_travel(state: Floats, parameters: Floats) -> Floats:
    """`parameters` has the rows: centre, travel from the surface, and P of the ellipsoid e' P e <= 1."""
    size, level = len(state), 0.0
    for row in range(size):
        for axis in range(size):
            weight = parameters[(row + 2) * size + axis]
            level += (state[row] - parameters[row]) * weight * (state[axis] - parameters[axis])
    travel = np.empty(size)
    for axis in range(size):
        travel[axis] = parameters[size + axis] * np.sqrt(abs(level)) if level <= 1 else np.inf
    return travel


def regulators(advance: Advance, rest: Rest, low: Floats, high: Floats) -> Iterator[Law]:
    """Yield saturated LQR controllers of the coordinates that are not free, from fierce to gentle.

    Each weighs a coordinate by how far full actions move it within one time scale (Bryson's rule).
    """
    held = ~rest.free
    a, b = linearise(advance, rest.state, rest.action)
    a, b, half = a[np.ix_(held, held)], b[held], (high - low) / 2
    limits = [rest.action + AUTHORITY * (limit - rest.action) for limit in (low, high)]
    for periods in TIME_SCALES if held.any() else [1]:
        gain = np.zeros((len(low), len(held)))
        if held.any():
            costs = np.diag(_reach(a, b * half, periods) ** -2), np.diag(half**-2)
            try:
                value = solve_discrete_are(a, b, *costs)
            except ValueError:  # LinAlgError is one: no stabilising gain
                continue
            gain[:, held] = np.linalg.solve(costs[1] + b.T @ value @ b, b.T @ value @ a)
        yield Law(np.column_stack([*limits, rest.action + gain @ rest.state, gain]).ravel(), _linear_control)


def _reach(a: Floats, b: Floats, periods: int) -> Floats:
    """Return how far actions in [-1, 1] can move each coordinate; 1 for those that they never move."""
    total, response = np.zeros(len(a)), b
    for period in range(periods + len(a)):
        total += abs(response).sum(axis=1) * ((period < periods) | (total < 1e-9))
        response = a @ response
    return np.where(total < 1e-9, 1.0, total)


def terminal_travel(
    advance: Advance, rest: Rest, control: Callable[[Floats], Floats], half: Floats
) -> Law | None:
    """Return the travel bound on an invariant ellipsoid of the controlled system, or None if it has none.

    The ellipsoid comes from the linearised loop. It shrinks until, on the nonlinear loop, sampled states on
    three shells around every place of rest all contract at least half as fast as the linear loop's worst.
    """
    held, size = ~rest.free, len(rest.state)

    def loop(state: Floats) -> Floats:
        return advance(state, control(state))

    if not all(np.allclose(loop(place), place, rtol=0, atol=1e-7) for place in rest.places):
        return None
    shape = np.zeros((size, size))
    travel: Floats = np.zeros(size)
    if held.any():
        loops = np.array([jacobian(loop, place) for place in rest.places])
        reduced = loops[:, held][:, :, held]
        if not np.isfinite(loops).all() or abs(np.linalg.eigvals(reduced)).max() > 1 - 1e-6:
            return None
        scales = _reach(reduced[0], linearise(advance, rest.state, rest.action)[1][held] * half, 64)
        value = solve_discrete_lyapunov((reduced[0] * scales / scales[:, None]).T, np.eye(len(scales)))
        axes = np.zeros((size, len(scales)))  # maps the unit ball onto the ellipsoid
        axes[held] = scales[:, None] * np.linalg.inv(np.linalg.cholesky(value)).T
        inverse = np.linalg.pinv(axes)
        radius = _invariant_radius(
            loop, rest.places, axes, inverse, float(np.linalg.norm(inverse @ loops[0] @ axes, 2))
        )
        if radius == 0:
            return None
        shape = inverse.T @ inverse / radius**2
        travel = TRAVEL_FACTOR * radius * _linear_travel(loops, axes, inverse)
    return Law(np.vstack([rest.state, travel, shape]).ravel(), _ellipsoid_travel)


def _invariant_radius(loop: Function, places: Floats, axes: Floats, inverse: Floats, rate: float) -> float:
    directions = np.random.default_rng(0).normal(size=(SAMPLES, axes.shape[1]))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    samples = list(zip(directions, np.resize(places, (SAMPLES, len(axes))), strict=True))
    shells = 0
    for radius in 64.0 * 0.5 ** np.arange(20):
        levels = (np.linalg.norm(inverse @ (loop(at + radius * axes @ way) - at)) for way, at in samples)
        shells = shells + 1 if all(level <= radius * (1 + rate) / 2 for level in levels) else 0
        if shells == 3:
            return float(2 * radius)  # the middle shell, as samples can miss a bad direction on the outer one
    return 0.0


def _linear_travel(loops: Floats, axes: Floats, inverse: Floats) -> Floats:
    """Return each coordinate's largest move from the ellipsoid, under any of the linear loops."""
    travel, now = np.zeros(len(axes)), loops @ axes
    for _ in range(100_000):
        travel = np.maximum(travel, np.linalg.norm(now - axes, axis=2).max(axis=0))
        if abs(inverse @ now).max() < 1e-3:
            break
        now = loops @ now
    return travel
