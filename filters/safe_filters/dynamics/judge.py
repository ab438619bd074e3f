"""Judges a plan by its rollout."""

from typing import Any

import numpy as np

from safe_filters.arrays import Floats
from safe_filters.compiling import cached
from safe_filters.dynamics.rollout import LOST, SETTLED, UNSETTLED, follow
from safe_filters.dynamics.tube import tube

# The share of the buffer that a margin must keep grows along the rollout. What was safe one period ago
# then has room for a small error now.
FIRST_LEVEL, RAMP_PERIODS = 0.1, 2.5
# Proposals and cuts are held to a wider tube than corrections, as one action cannot always undo an error.
WIDER = 1.4
WORST = 1e6  # buffers; stands for a margin that is not a number


def judge(box: Any, plan: Floats, is_correction: bool) -> tuple[float, float, int, int]:
    """Roll out `plan`, shape (horizon, m).

    Return its shortfall, its smallest margin, that margin's column, and the number of physics steps.
    """
    plant, terminal, trace, errors, _ = box[0]
    # A long plan that fails is not the one to linearise about: the stored plan is checked next.
    hasty = len(plan) > 1 and not is_correction
    periods, ending = follow(plant, terminal, trace, plan, len(errors) == 0, hasty)
    table = trace.table[: periods * plant.substeps]
    if len(errors):
        falls = tube(plant, terminal, trace, errors, len(plan), periods, ending == SETTLED)
        narrow = _fill_slack(trace.slack, table - falls, trace.buffers, plant.substeps)
        wide = _fill_slack(trace.slack, table - WIDER * falls, trace.buffers, plant.substeps)
        shortfall = narrow if is_correction else wide
    else:
        shortfall = _fill_slack(trace.slack, table, trace.buffers, plant.substeps)
    if ending in (UNSETTLED, LOST):
        # Of two plans that are lost, the one that holds out longer is better.
        shortfall += 1.0 + WORST / periods * (ending == LOST)
    margin, column = _smallest(table)
    return shortfall, margin, column, len(table)


@cached
def _smallest(table: Floats) -> tuple[float, int]:
    smallest, where = np.inf, 0
    for row in range(table.shape[0]):
        for column in range(table.shape[1]):
            if not table[row, column] >= smallest:
                smallest, where = -np.inf if np.isnan(table[row, column]) else table[row, column], column
    return smallest, where


@cached
def urgency(row: int, substeps: int) -> float:
    """When no plan is safe, early violations count most: later actions may still prevent the others."""
    return 1 + 8 / (1 + row // substeps)


@cached
def _fill_slack(slack: Floats, tightened: Floats, buffers: Floats, substeps: int) -> float:
    """Return the sum of each margin's worst and final violations, weighed by `urgency`."""
    rows, columns = tightened.shape
    worst = np.zeros(columns)
    relief, decay = 1.0 - FIRST_LEVEL, np.exp(-1.0 / (RAMP_PERIODS * substeps))
    for row in range(rows):
        level = 1.0 - relief if row < rows - 1 else 1.0
        relief = relief * decay if relief > 1e-9 else 0.0
        for column in range(columns):
            value = tightened[row, column] / buffers[column] - level
            slack[row, column] = value
            if not value >= 0:
                worst[column] = max(worst[column], -value * urgency(row, substeps)) if value < 0 else WORST
    shortfall = worst.sum()
    for value in slack[rows - 1]:
        shortfall -= value * urgency(rows - 1, substeps) if value < 0 else 0.0
    return shortfall
