"""The gauge and the forecast of a `Dynamics` model."""

import functools
from typing import Any

import numpy as np
from numba.extending import is_jitted

from safe_filters.arrays import Floats
from safe_filters.compiling import cached, direct
from safe_filters.cuts import Cuts, clear_cuts, empty_cuts
from safe_filters.dynamics.functions import Function
from safe_filters.dynamics.judge import judge
from safe_filters.dynamics.linearise import cut
from safe_filters.dynamics.margins import Margins
from safe_filters.dynamics.rollout import complete, measure, resume
from safe_filters.dynamics.system import Plant, System, Terminal, Trace, kernel, pack
from safe_filters.model import Forecast, Gauge

BACKUP_PERIODS = 2000  # a backup that needs longer to settle does not count as safe
CUT_CAPACITY = 64
SCRATCH = ("_packed", "_cuts", "_uncut_rows")

_measure = direct(cached(measure))


class _Packing:
    """Compiled data holds addresses of this process, so a copy makes its own, and its own scratch arrays."""

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in SCRATCH}


class DynamicsGauge(_Packing, Gauge):
    def __init__(self, margins: Margins):
        self._margins, self.names = margins, tuple(dict.fromkeys(margins.names))
        self._owners = np.array([self.names.index(name) for name in margins.names])

    @functools.cached_property
    def _packed(self) -> tuple[Function, Any]:
        compiled = is_jitted(self._margins.law.function)
        return _measure if compiled else measure, pack(self._margins.law, compiled)

    def __call__(self, states: Floats, actions: Floats | None = None) -> Floats:
        run, box = self._packed
        margins = np.empty((len(states), len(self.names)))
        self._margins.refresh()
        states = np.ascontiguousarray(states, np.float64)
        if states.ndim != 2:
            raise ValueError(f"states must have a row for each state, got shape {states.shape}")
        run(box, states, self._owners, margins)
        return margins


class DynamicsForecast(_Packing, Forecast):
    """Checks plans on the user's function, for states of `size` numbers. `errors` is as in `System`."""

    _uncut_rows = 0  # of the last rollout
    _has_cut = False

    def __init__(
        self,
        step: Function,
        substeps: int,
        margins: Margins,
        size: int,
        buffer: float,
        terminal: Terminal,
        errors: Floats,
        horizon: int,
    ):
        self._step, self._substeps, self._terminal, self._errors = step, substeps, terminal, errors
        self._margins, self._buffers = margins, buffer * np.array(margins.buffers)
        self._size, self._shape = size, (horizon, len(terminal.low))

    @functools.cached_property
    def _cuts(self) -> Cuts:
        return empty_cuts(CUT_CAPACITY, self._shape[0] * self._shape[1])

    @functools.cached_property
    def _packed(self) -> tuple[Any, Trace, bool]:
        plant, terminal = Plant(self._substeps, self._step, self._margins.law), self._terminal
        (horizon, inputs), size, buffers = self._shape, self._size, self._buffers
        periods = horizon + BACKUP_PERIODS
        table, slack = np.empty((2, periods * plant.substeps, len(buffers)))
        calm = np.zeros(self._errors.shape[1] - 1 - size)
        path, actions = np.empty((periods + 1, size)), np.empty((periods, inputs))
        trace = Trace(path, actions, table, slack, buffers, calm)
        functions = plant.step, plant.margins.function, terminal.controller.function, terminal.travel.function
        compiled = all(map(is_jitted, functions))
        box = pack(System(plant, terminal, trace, self._errors, self._cuts), compiled)
        return box, trace, compiled

    @property
    def cuts(self) -> Cuts:  # type: ignore[override]
        """Linearising costs more than checking, so it waits until here. It is about the plan checked last."""
        if self._uncut_rows:
            box, _, compiled = self._packed
            kernel(cut, compiled)(box, self._shape[0], self._uncut_rows)
            self._uncut_rows, self._has_cut = 0, True
        return self._cuts

    def begin(self, state: Floats) -> None:
        self._packed[1].path[0] = state
        self._uncut_rows, self._has_cut = 0, False
        self._margins.refresh()
        clear_cuts(self._cuts)

    def check(self, plan: Floats) -> float:
        box, _, compiled = self._packed
        verdict = kernel(judge, compiled)(box, plan.reshape(self._shape), self._has_cut)
        shortfall, margin, column, self._uncut_rows = verdict
        self.margin, self.constraint = margin, self._margins.names[column]
        return float(shortfall)

    def backup(self, start: Floats | None = None) -> Floats:
        box, _, compiled = self._packed
        plan, given = np.empty(self._shape), 0 if start is None else len(start)
        plan.ravel()[:given] = start
        kernel(complete, compiled)(box, plan, given // self._shape[1])
        return plan.ravel()

    def resume(self, state: Floats, plan: Floats) -> Floats:
        box, _, compiled = self._packed
        shifted = plan.reshape(self._shape).copy()
        kernel(resume, compiled)(box, shifted, state.copy())
        return shifted.ravel()
