"""Turns the margins of a rollout that fail, or nearly fail, into cuts."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from safe_filters.arrays import Floats, Ints
from safe_filters.compiling import cached
from safe_filters.cuts import Cuts, add_cut
from safe_filters.dynamics.judge import urgency
from safe_filters.dynamics.rollout import (
    NEAR,
    UNMEASURED,
    assign,
    clip_into,
    hold,
)
from safe_filters.dynamics.system import Plant, Terminal, Trace

# Cuts ask for this many buffers more than a check, or for this share of what actions can do, if that is less.
EXTRA, EXTRA_AUTHORITY = 0.25, 0.02
STATE_STEP, ACTION_STEP = 1e-6, 1e-4  # finite differences; the second is a share of the action's range


def cut(box: Any, horizon: int, rows: int) -> None:
    """Add the cuts of the last rollout, which had `rows` physics steps."""
    plant, terminal, trace, _, cuts = box[0]
    picks = _pick(trace.slack[:rows], plant.substeps)
    gradients = _gradients(plant, terminal, trace, horizon, picks)
    plan = trace.actions[:horizon].ravel()
    _add_cuts(
        cuts, picks, gradients, trace.slack, trace.buffers, plan, terminal.high - terminal.low, plant.substeps
    )


@cached
def _pick(slack: Floats, substeps: int) -> Ints:
    """Return the (row, column) of each margin's lowest point in windows that widen with time, if it is near.

    The last row is a window of its own: from an unsafe state, it is the one that leads back to safety.
    """
    rows, columns = slack.shape
    picks, count, start = np.empty((64 * columns, 2), dtype=np.int64), 0, 0
    while start < rows:
        end = max(min(start + max(substeps, start // 3), rows - 1), start + 1)
        for column in range(columns):
            lowest = start
            for row in range(start + 1, end):
                if slack[row, column] < slack[lowest, column]:
                    lowest = row
            if -np.inf < slack[lowest, column] < NEAR:
                picks[count, 0], picks[count, 1] = lowest, column
                count += 1
        start = end
    return picks[:count]


@register_jitable
def _gradients(plant: Plant, terminal: Terminal, trace: Trace, horizon: int, picks: Ints) -> Floats:
    """Return the derivatives of the picked margins by the plan, shape (picks, horizon * m).

    Lanes are slightly displaced rollouts: the state's derivative is `shifts.T @ weights`. Each action opens m
    lanes, and more than n are merged into n. So the cost grows with the horizon, and not with its square.
    """
    size, inputs, substeps = trace.path.shape[1], len(terminal.low), plant.substeps
    gradients, table = np.zeros((len(picks), horizon * inputs)), np.empty((substeps, len(trace.buffers)))
    shifts, weights = np.zeros((size + inputs, size)), np.zeros((size + inputs, horizon * inputs))
    needed = _needed_periods(picks, substeps)
    state, action, law, lanes = np.empty(size), np.empty(inputs), terminal.controller, 0
    for period in range(len(needed)):
        if lanes > size:
            _merge(shifts, weights)
            lanes = size
        old_lanes, lanes = lanes, lanes + inputs * (period < horizon)
        for lane in range(lanes):
            _combine(state, trace.path[period], shifts[lane], 1.0)
            if period < horizon:
                assign(action, trace.actions[period])
            else:
                clip_into(action, law.function(state, law.parameters), terminal.low, terminal.high)
            if lane >= old_lanes:
                axis = lane - old_lanes
                nudge = ACTION_STEP * (terminal.high[axis] - terminal.low[axis])
                # Stay within the limits, where a simulator would clip.
                nudge = nudge if action[axis] + nudge <= terminal.high[axis] else -nudge
                action[axis] += nudge
                weights[lane, period * inputs + axis] = 1 / nudge
            after = hold(plant, state, action, trace.calm, 1.0, table, 0 if needed[period] else UNMEASURED)
            _combine(shifts[lane], after, trace.path[period + 1], -1.0)
            if needed[period]:
                _accumulate(gradients, picks, table, trace.table, period * substeps, weights[lane])
    return gradients


@cached
def _needed_periods(picks: Ints, substeps: int) -> Any:
    last = -1
    for row in picks[:, 0]:
        last = max(last, row // substeps)
    needed = np.zeros(last + 1, dtype=np.bool_)
    for row in picks[:, 0]:
        needed[row // substeps] = True
    return needed


@cached
def _combine(out: Floats, first: Floats, second: Floats, factor: float) -> None:
    for index in range(len(out)):
        out[index] = first[index] + factor * second[index]


@cached
def _merge(shifts: Floats, weights: Floats) -> None:
    """Restate the derivative with one lane along each state axis, and clear the other lanes."""
    before = weights.copy()
    weights.fill(0.0)
    for lane in range(shifts.shape[0]):
        for axis in range(shifts.shape[1]):
            _combine(weights[axis], weights[axis], before[lane], shifts[lane, axis] / STATE_STEP)
            shifts[lane, axis] = STATE_STEP * (lane == axis)


@cached
def _accumulate(
    gradients: Floats, picks: Ints, table: Floats, nominal: Floats, first: int, weights: Floats
) -> None:
    for pick in range(len(picks)):
        row, column = picks[pick, 0], picks[pick, 1]
        if first <= row < first + len(table):
            _combine(
                gradients[pick], gradients[pick], weights, table[row - first, column] - nominal[row, column]
            )


@cached
def _add_cuts(
    cuts: Cuts,
    picks: Ints,
    gradients: Floats,
    slack: Floats,
    buffers: Floats,
    plan: Floats,
    ranges: Floats,
    substeps: int,
) -> None:
    for pick in range(len(picks)):
        gradient, authority = gradients[pick], 0.0
        for index in range(len(plan)):
            gradient[index] /= buffers[picks[pick, 1]]
            authority += abs(gradient[index]) * ranges[index % len(ranges)]
        # The more actions come before a margin, the further a new plan can move it from its linearisation.
        actions = min(picks[pick, 0] // substeps + 1, len(plan) // len(ranges))
        excess = slack[picks[pick, 0], picks[pick, 1]] - min(
            EXTRA * (1 + actions) / 2, EXTRA_AUTHORITY * authority
        )
        if excess < authority < np.inf:
            weight = urgency(picks[pick, 0], substeps)
            add_cut(cuts, weight * gradient, weight * excess, plan)
