"""Rollouts of a plan and then the backup controller.

Functions marked `register_jitable` call users' code. They run as Python unless a kernel calls them.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from safe_filters.arrays import Floats, Ints
from safe_filters.compiling import cached
from safe_filters.dynamics.functions import Law
from safe_filters.dynamics.system import Plant, Terminal, Trace

SETTLED, UNSETTLED, LOST, FAILED = 0, 1, 2, 3  # how a rollout ends
NEAR = 40.0  # buffers
LEFTOVER = 0.25  # buffers: the motion that may be left when a rollout fails anyway, or has a tube
SHORTEST = 3  # periods of backup, so that the plan can affect a rollout's last margins
UNMEASURED = -1


@cached
def assign(target: Floats, source: Floats) -> None:
    # Numba takes seconds to compile slice assignment.
    for index in range(len(target)):
        target[index] = source[index]


@cached
def clip_into(target: Floats, action: Floats, low: Floats, high: Floats) -> None:
    for index in range(len(target)):
        target[index] = min(action[index], high[index]) if action[index] >= low[index] else low[index]


def measure(box: Any, states: Floats, owners: Ints, margins: Floats) -> None:
    """Set each name's smallest margin in each state. `owners` gives the name of each of the law's values."""
    parameters, fill = box[0]
    values = np.empty(len(owners))
    for row in range(len(states)):
        fill(states[row], parameters, values)
        margins[row] = np.inf
        for column, value in enumerate(values):
            if value < margins[row, owners[column]] or value != value:
                margins[row, owners[column]] = value


@register_jitable
def hold(
    plant: Plant, state: Floats, action: Floats, push: Floats, mass: float, table: Floats, row: int
) -> Floats:
    """Return the state after one control period. Margins go into `table` from `row` on, unless UNMEASURED."""
    state = state.copy()
    for substep in range(plant.substeps):
        state = plant.step(state, action, push, mass)
        if row != UNMEASURED:
            plant.margins.function(state, plant.margins.parameters, table[row + substep])
    return state


def complete(box: Any, plan: Floats, given: int) -> None:
    """Let the backup controller choose the actions of `plan`, shape (horizon, m), after the first `given`."""
    plant, terminal, trace = box[0].plant, box[0].terminal, box[0].trace
    state = trace.path[0]
    for period in range(len(plan)):
        if period >= given:
            wanted = terminal.controller.function(state, terminal.controller.parameters)
            clip_into(plan[period], wanted, terminal.low, terminal.high)
        state = hold(plant, state, plan[period], trace.calm, 1.0, trace.table, UNMEASURED)


def resume(box: Any, plan: Floats, reference: Floats) -> None:
    """Shift `plan`, made in the state `reference`, by one period. Add the backup's response to deviations."""
    plant, terminal, trace = box[0].plant, box[0].terminal, box[0].trace
    state, law = trace.path[0], terminal.controller
    for period in range(len(plan)):
        reference = hold(plant, reference, plan[period], trace.calm, 1.0, trace.table, UNMEASURED)
        wanted = law.function(state, law.parameters)
        if period + 1 < len(plan):
            wanted = tracking(law, plan[period + 1], wanted, reference)
        clip_into(plan[period], wanted, terminal.low, terminal.high)
        state = hold(plant, state, plan[period], trace.calm, 1.0, trace.table, UNMEASURED)


@register_jitable
def tracking(law: Law, planned: Floats, backup_action: Floats, reference: Floats) -> Floats:
    return planned + (backup_action - law.function(reference, law.parameters))


@register_jitable
def follow(
    plant: Plant, terminal: Terminal, trace: Trace, plan: Floats, exact: bool, hasty: bool
) -> tuple[int, int]:
    """Fill the trace until it is in the terminal set. Return the number of periods, and how it ended.

    `exact` says that the table needs no tightening, so the margins that it shows are free to use.
    A rollout that breaks a margin ends once it is safe again, or at once if `hasty`.
    """
    path, actions, table = trace.path, trace.actions, trace.table
    floors = np.empty(len(trace.buffers))
    plant.margins.function(path[0], plant.margins.parameters, floors)
    state, retest, was_safe, has_failed = path[0], 1e300, _all_positive(floors), False
    for column in range(len(floors)):
        floors[column] = min(floors[column], 0.0) - max(NEAR * trace.buffers[column], abs(floors[column]))
    for period in range(len(plan)):
        assign(actions[period], plan[period])
    for period in range(len(actions)):
        if period >= len(plan):
            wanted = terminal.controller.function(state, terminal.controller.parameters)
            clip_into(actions[period], wanted, terminal.low, terminal.high)
        state = hold(plant, state, actions[period], trace.calm, 1.0, table, period * plant.substeps)
        assign(path[period + 1], state)
        margins = table[(period + 1) * plant.substeps - 1]
        # Past a gross violation the path says nothing useful about the plan.
        if _is_lost(state, margins, floors):
            return period + 1, LOST
        is_safe = _all_positive(margins)
        was_safe, has_failed = was_safe or is_safe, has_failed or (was_safe and not is_safe)
        if has_failed and (hasty or (is_safe and period + 1 >= len(plan))):
            return period + 1, FAILED
        if period + 1 >= len(plan) + max(terminal.fewest_periods, SHORTEST):
            travel = terminal.travel.function(state, terminal.travel.parameters)
            distance = travel.sum()
            if distance <= retest:
                excess = _terminal_excess(plant.margins, state, travel, margins, trace.buffers, exact)
                if excess <= 1:
                    return period + 1, SETTLED
                retest = distance / min(excess, 2.0)
    return len(actions), UNSETTLED


@cached
def _all_positive(margins: Floats) -> bool:
    lowest = np.inf
    for margin in margins:
        lowest = min(lowest, margin)
    return lowest > 0


@cached
def _is_lost(state: Floats, margins: Floats, floors: Floats) -> bool:
    for column in range(len(margins)):
        if not margins[column] >= floors[column]:
            return True
    return not abs(state.sum()) < np.inf


@register_jitable
def _terminal_excess(
    law: Law, state: Floats, travel: Floats, margins: Floats, buffers: Floats, exact: bool
) -> float:
    """Return the largest ratio of how far a margin can still fall to how far it may.

    The slope bounds the fall of a convex margin, and the ends of the travel bound that of a concave one.
    """
    count = len(margins)
    falls, probes, probe = np.zeros(count), np.empty((3, count)), state.copy()
    for axis in range(len(state)):
        if travel[axis] > 0:
            for row, share in enumerate((1e-3, 1.0, -1.0)):
                probe[axis] = state[axis] + share * travel[axis]
                law.function(probe, law.parameters, probes[row])
            probe[axis] = state[axis]
            _add_falls(falls, margins, probes)
    excess = 0.0
    for column in range(count):
        spare = margins[column] / buffers[column] - 1
        ratio = falls[column] / buffers[column] / (spare + 1e-4 if exact and spare >= 0 else LEFTOVER)
        excess = max(excess, ratio) if ratio >= 0 else np.inf
    return excess


@cached
def _add_falls(falls: Floats, margins: Floats, probes: Floats) -> None:
    for column in range(len(falls)):
        slope = 1e3 * abs(probes[0, column] - margins[column])
        falls[column] += np.maximum(slope, margins[column] - np.minimum(probes[1, column], probes[2, column]))
