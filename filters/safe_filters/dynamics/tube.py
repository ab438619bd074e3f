"""Constraint tightening: how far the declared errors can lower the margins of a rollout."""

import numpy as np
from numba import njit
from numba.extending import register_jitable

from safe_filters.arrays import Floats
from safe_filters.dynamics.rollout import clip_into, hold
from safe_filters.dynamics.system import Plant, Terminal, Trace

SLOWEST = 4  # an error may make braking take this many times as long


@register_jitable
def tube(
    plant: Plant, terminal: Terminal, trace: Trace, errors: Floats, horizon: int, periods: int
) -> Floats:
    """Return how far the errors can lower the trace's table, each at the worse of its extremes.

    The falls from the push's axes combine as a ball. The others add up.
    """
    entry = periods
    while entry > horizon and _is_terminal(terminal, trace.path[entry - 1]):
        entry -= 1
    nominal = trace.table[: periods * plant.substeps]
    total, squares = np.zeros(nominal.shape), np.zeros(nominal.shape)
    for index in range(len(errors)):
        lowest = nominal.copy()
        for sign in (1.0, -1.0):
            _disturb(
                plant, terminal, trace, sign * errors[index], horizon, SLOWEST * (entry - horizon), lowest
            )
        _combine(total, squares, nominal, lowest, errors[index, 1 : 1 + len(trace.calm)].sum() > 0)
    return total + np.sqrt(squares)


@register_jitable
def _is_terminal(terminal: Terminal, state: Floats) -> bool:
    return terminal.travel.function(state, terminal.travel.parameters).sum() < np.inf


@register_jitable
def _disturb(
    plant: Plant, terminal: Terminal, trace: Trace, error: Floats, horizon: int, patience: int, lowest: Floats
) -> None:
    """Roll out under one error, and lower `lowest` to the margins met. Its last row takes all later ones.

    After the first action, the backup controller's response to the deviation is added to the plan.
    A backup that rests anywhere would drift for ever under a lasting error. So the error ends once braking is
    over: from there on the controller is unsaturated, and later actions have room to oppose it.
    """
    law, pushes = terminal.controller, len(trace.calm)
    action, table = np.empty(len(terminal.low)), np.empty((plant.substeps, len(trace.buffers)))
    state, push, offset = trace.path[0], error[1 : 1 + pushes], error[1 + pushes :]
    earliest, end, is_acting = horizon + terminal.fewest_periods // 3, len(trace.actions), True
    period = 0
    while period < end:
        if (
            is_acting
            and period >= earliest
            and (period >= earliest + patience or _is_terminal(terminal, state))
        ):
            error.fill(0.0)
            end, is_acting = max(len(lowest) // plant.substeps, period + terminal.fewest_periods // 2), False
            continue
        wanted = law.function(state, law.parameters)
        if period < horizon:
            wanted = trace.actions[period] + (wanted - law.function(trace.path[period], law.parameters))
        clip_into(action, wanted, terminal.low, terminal.high)
        state = hold(plant, state + offset if is_acting else state, action, push, 1.0 + error[0], table, 0)
        _lower(lowest, table, period * plant.substeps)
        period += 1


@njit(cache=True)
def _lower(lowest: Floats, table: Floats, first: int) -> None:
    for row in range(table.shape[0]):
        target = min(first + row, len(lowest) - 1)
        for column in range(table.shape[1]):
            lowest[target, column] = np.minimum(lowest[target, column], table[row, column])


@njit(cache=True)
def _combine(total: Floats, squares: Floats, nominal: Floats, lowest: Floats, is_push: bool) -> None:
    for row, column in np.ndindex(nominal.shape):
        fall = nominal[row, column] - lowest[row, column]
        if is_push:
            squares[row, column] += fall * fall
        else:
            total[row, column] += fall
