"""The data that rollouts work on, and the choice between running them compiled or in Python.

Kernels take users' functions by signature and not by identity. So Numba compiles and caches them once, for
every system. Each argument travels in a typed list of one item, which costs a microsecond to pass.
"""

import functools
from typing import Any, NamedTuple

from numba import types
from numba.typed import List

from safe_filters.arrays import Floats
from safe_filters.compiling import cached
from safe_filters.cuts import Cuts
from safe_filters.dynamics.functions import Function, Law


class Plant(NamedTuple):
    substeps: int
    step: Function
    margins: Law


class Terminal(NamedTuple):
    """The backup controller, within the action limits, and how long a forecast follows it."""

    controller: Law
    travel: Law
    low: Floats
    high: Floats
    fewest_periods: int


class Trace(NamedTuple):
    """The last rollout, over K control periods of S physics steps, with c margins."""

    path: Floats  # (K + 1, n): the state before each period
    actions: Floats  # (K, m)
    table: Floats  # (K S, c): the margins after each physics step
    slack: Floats  # (K S, c): what is left of them after tightening, in buffers
    buffers: Floats  # (c,)
    calm: Floats  # (d,): no push


class System(NamedTuple):
    plant: Plant
    terminal: Terminal
    trace: Trace
    errors: Floats  # (e, 1 + d + n): each row is one extreme of the mass error, the push and the state error
    cuts: Cuts


_VECTOR, _MATRIX = types.float64[::1], types.float64[:, ::1]
_STEP = types.FunctionType(_VECTOR(_VECTOR, _VECTOR, _VECTOR, types.float64))
_FILL = types.FunctionType(types.void(_VECTOR, _VECTOR, _VECTOR))
_LAW = types.NamedTuple((_VECTOR, types.FunctionType(_VECTOR(_VECTOR, _VECTOR))), Law)
_MARGINS = types.NamedTuple((_VECTOR, _FILL), Law)
_SYSTEM = types.NamedTuple(
    (
        types.NamedTuple((types.int64, _STEP, _MARGINS), Plant),
        types.NamedTuple((_LAW, _LAW, _VECTOR, _VECTOR, types.int64), Terminal),
        types.NamedTuple((_MATRIX,) * 4 + (_VECTOR,) * 2, Trace),
        _MATRIX,
        types.NamedTuple((_MATRIX, _VECTOR, types.int64[::1]), Cuts),
    ),
    System,
)


@cached
def _boxed(item: Any) -> Any:
    box = List()
    box.append(item)
    return box


def pack(item: System | Law, compiled: bool) -> Any:
    """Return a list that holds a system, or the margins alone."""
    kind = _SYSTEM if isinstance(item, System) else _MARGINS
    # Calling the compiled entry point converts each function to its declared signature.
    return _boxed.compile((kind,))(item) if compiled else [item]


@functools.cache
def kernel(function: Function, compiled: bool) -> Function:
    """Return `function` itself, or its compiled form."""
    return cached(function) if compiled else function
