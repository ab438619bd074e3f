"""Chooses the backup controller that a forecast follows after a plan."""

from collections.abc import Callable

import numpy as np

from safe_filters.arrays import Floats
from safe_filters.dynamics.backup import Backup, regulators, terminal_travel
from safe_filters.dynamics.forecast import BACKUP_PERIODS
from safe_filters.dynamics.functions import Law, standard_law
from safe_filters.dynamics.rest import Advance, Rest, equilibrium, rest_options
from safe_filters.dynamics.system import Terminal
from safe_filters.model import Forecast


def design_terminal(
    advance: Advance,
    guess: Floats,
    low: Floats,
    high: Floats,
    backup: Backup | None,
    margin: Callable[[Floats], float],
    forecast_with: Callable[[Terminal], Forecast],
) -> Terminal:
    """Complete the user's backup, or choose the regulator that rescues the most states."""
    own = None if backup is None else _checked(backup.controller, backup, guess, low.shape, "controller")
    if backup and own and backup.travel:
        return Terminal(own, _checked(backup.travel, backup, guess, guess.shape, "travel"), low, high, 0)
    for rest in rest_options(advance, *equilibrium(advance, guess, low, high), margin):
        best, best_size = None, -np.inf
        for controller in [own] if own else regulators(advance, rest, low, high):
            terminal = Terminal(controller, controller, low, high, 0)
            travel = terminal_travel(advance, rest, _control(terminal), (high - low) / 2)
            if travel is None:
                continue
            terminal = terminal._replace(travel=travel)
            size = 0.0 if own else _rescued_size(forecast_with(terminal), rest)
            if size > best_size:
                best, best_size = terminal, size
            elif size < best_size - (~rest.free).sum():  # half as wide: gentler ones will be worse still
                break
        if best:
            return best
    if own:
        raise ValueError(
            f"the backup controller does not settle the system near rest={guess}: give its travel"
        )
    raise ValueError(f"no linear controller settles the system near rest={guess}: give a Backup")


def _checked(function: Callable, backup: Backup, state: Floats, shape: tuple[int, ...], role: str) -> Law:
    law = standard_law(function, backup.parameters, state)
    value = law.function(state.copy(), law.parameters)
    if np.shape(value) != shape or np.isnan(value).any():
        raise ValueError(f"the backup's {role} must give numbers of shape {shape}, got {value!r}")
    return law


def _control(terminal: Terminal) -> Callable[[Floats], Floats]:
    parameters, function = terminal.controller
    return lambda state: np.minimum(np.maximum(function(state, parameters), terminal.low), terminal.high)


def _rescued_size(forecast: Forecast, rest: Rest) -> float:
    """Return log2 of the volume of the box whose face centres the backup rescues, found by bisection."""

    def rescues(state: Floats) -> bool:
        forecast.begin(state)
        return forecast.check(forecast.backup()) == 0

    total = 0.0
    for axis in np.eye(len(rest.state))[~rest.free]:
        exponent = -2.0
        for change in 8.0 * 0.5 ** np.arange(8):
            both = all(rescues(rest.state + sign * 2**exponent * axis) for sign in (1, -1))
            exponent += change if both else -change
        total += exponent
    return total


def settling_periods(advance: Advance, rest: Floats, terminal: Terminal) -> int:
    """Return how long the backup takes to undo nine tenths of one period of any full action."""
    control, longest = _control(terminal), 0
    for axis in np.eye(len(terminal.low), dtype=bool):
        state, start = advance(rest, np.where(axis, terminal.high, control(rest))), np.inf
        for period in range(BACKUP_PERIODS):
            travel = terminal.travel.function(state, terminal.travel.parameters).sum()
            start = travel if start == np.inf else start
            if travel <= 0.1 * start < np.inf:
                longest = max(longest, period)
                break
            state = advance(state, control(state))
    return longest


def check_opposed(disturbed: Advance, rest: Floats, terminal: Terminal) -> None:
    """Refuse an error under which the backup controller lets the system run away ever faster."""
    control, path = _control(terminal), [rest]
    for _ in range(4 * terminal.fewest_periods + 20):
        path.append(disturbed(path[-1], control(path[-1])))
    speeds = np.linalg.norm(np.diff(path, axis=0), axis=1)
    is_terminal = np.isfinite(terminal.travel.function(path[-1], terminal.travel.parameters)).all()
    if not (is_terminal or speeds[-1] <= 1.1 * speeds[len(speeds) // 2]):
        raise ValueError("the declared push, mass error or model error is too large for the backup to oppose")
