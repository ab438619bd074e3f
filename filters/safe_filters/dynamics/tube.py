"""Constraint tightening: how far the declared errors can lower the margins of a rollout."""

import numpy as np
from numba.extending import register_jitable

from safe_filters.arrays import Floats
from safe_filters.compiling import cached
from safe_filters.dynamics.rollout import clip_into, hold, tracking
from safe_filters.dynamics.system import Plant, Terminal, Trace

SLOWEST = 4  # an error may make braking take this many times as long


@register_jitable
def tube(
    plant: Plant, terminal: Terminal, trace: Trace, errors: Floats, horizon: int, periods: int, settles: bool
) -> Floats:
    """Return how far the errors can lower the trace's table, each at the worse of its extremes.

    The falls from the push's axes combine as a ball. The others add up.
    """
    entry = periods
    while entry > horizon and _is_terminal(terminal, trace.path[entry - 1]):
        entry -= 1
    shape, patience = (periods * plant.substeps, len(trace.buffers)), SLOWEST * (entry - horizon)
    total, squares = np.zeros(shape), np.zeros(shape)
    limits = horizon, patience, len(trace.actions) if settles else periods
    for index in range(len(errors)):
        error, falls = errors[index], np.zeros(shape)
        # The next call will not know the mass either. It may assume the other extreme from then on.
        for case in range(4 if error[0] else 2):
            first, later = ((1.0, 1.0), (-1.0, -1.0), (1.0, -1.0), (-1.0, 1.0))[case]
            _disturb(plant, terminal, trace, first * error, later * error, limits, falls)
        if error[1 : 1 + len(trace.calm)].sum() > 0:
            squares = squares + falls * falls
        else:
            total = total + falls
    return total + np.sqrt(squares)


@register_jitable
def _is_terminal(terminal: Terminal, state: Floats) -> bool:
    return terminal.travel.function(state, terminal.travel.parameters).sum() < np.inf


@register_jitable
def _disturb(
    plant: Plant,
    terminal: Terminal,
    trace: Trace,
    first: Floats,
    later: Floats,
    limits: tuple[int, int, int],
    falls: Floats,
) -> None:
    """Raise `falls` to those of a rollout with one error in the `first` period, and another `later`.

    After the first action, the backup controller's response to the deviation is added to the plan.
    A backup that rests anywhere would drift for ever under a lasting error. So the error ends once braking is
    over: from there on the controller is unsaturated, and later actions have room to oppose it.
    """
    law, pushes, substeps = terminal.controller, len(trace.calm), plant.substeps
    horizon, patience, longest = limits
    action, table = np.empty(len(terminal.low)), np.empty((substeps, len(trace.buffers)))
    state, earliest, end = trace.path[0], horizon + terminal.fewest_periods // 3, -1
    for period in range(longest):
        if (
            end < 0
            and period >= earliest
            and (period >= earliest + patience or _is_terminal(terminal, state))
        ):
            later.fill(0.0)
            end = period + terminal.fewest_periods
        wanted = law.function(state, law.parameters)
        if period < horizon:
            wanted = tracking(law, trace.actions[period], wanted, trace.path[period])
        clip_into(action, wanted, terminal.low, terminal.high)
        error = later if period else first
        state = hold(
            plant, state + error[1 + pushes :], action, error[1 : 1 + pushes], 1.0 + error[0], table, 0
        )
        _widen(falls, trace.table, table, period * substeps, period == end)
        if period == end:
            break


@cached
def _widen(falls: Floats, nominal: Floats, table: Floats, first: int, is_last: bool) -> None:
    """Enter one period's `table`. The last row of `falls` takes all later ones, and the last fall lasts."""
    for row in range(len(table)):
        target = min(first + row, len(falls) - 1)
        end = len(falls) if is_last and row == len(table) - 1 else target + 1
        for column in range(table.shape[1]):
            fall = nominal[target, column] - table[row, column]
            for later in range(target, end):
                falls[later, column] = np.maximum(falls[later, column], fall)
