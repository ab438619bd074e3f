"""DAQP's C function `daqp_quadprog`, for compiled callers. Its Python wrapper takes longer than a small solve."""

import ctypes
from typing import Any

import daqp
import numpy as np
from llvmlite.binding import add_symbol
from numba import types

from safe_filters.arrays import Floats, Records
from safe_filters.compiling import kernel

PRIMAL_TOLERANCE = 1e-10
INFEASIBLE = -1


def _struct(**fields: type) -> np.dtype:
    """Zeros follow the fields, in case a later DAQP appends some."""
    return np.dtype([*fields.items(), ("spare", "(32,)f8")], align=True)


# DAQPProblem, DAQPResult and DAQPSettings of DAQP's api.h and types.h, up to the last field that is used here.
_INT, _POINTER = np.intc, np.uintp
_PROBLEM = _struct(n=_INT, m=_INT, ms=_INT, **dict.fromkeys(("H", "f", "A", "bupper", "blower"), _POINTER))
_RESULT = _struct(x=_POINTER, lam=_POINTER, fval=float, soft_slack=float, exitflag=_INT)
_SETTINGS = _struct(primal_tol=float)
_CALL = np.dtype([("problem", _PROBLEM), ("result", _RESULT), ("settings", _SETTINGS)], align=True)
_RESULT_AT, _SETTINGS_AT = _PROBLEM.itemsize, _PROBLEM.itemsize + _RESULT.itemsize

_library = ctypes.CDLL(daqp.__file__)
IS_AVAILABLE = hasattr(_library, "daqp_quadprog")  # Windows builds export no C functions
if IS_AVAILABLE:
    # Linking by name leaves no address in the compiled code, so that Numba can cache it.
    add_symbol("daqp_quadprog", ctypes.cast(_library.daqp_quadprog, ctypes.c_void_p).value)
_quadprog: Any = types.ExternalFunction("daqp_quadprog", types.void(types.intp, types.intp, types.intp))


def new_call() -> Records:
    """Return room for the structs of one call, with the settings filled in."""
    call = np.zeros(1, _CALL)
    _library.daqp_default_settings(ctypes.c_void_p(call.ctypes.data + _SETTINGS_AT))
    call["settings"]["primal_tol"] = PRIMAL_TOLERANCE
    return call


@kernel
def quadprog(
    call: Records,
    hessian: Floats,
    slope: Floats,
    rows: Floats,
    upper: Floats,
    lower: Floats,
    x: Floats,
    duals: Floats,
) -> tuple[int, float]:
    """Minimise x' hessian x / 2 + slope' x with lower <= (x, rows @ x) <= upper. Return a flag and the value.

    Every array must be contiguous. A positive flag claims success.
    """
    problem, result, start = call[0].problem, call[0].result, np.intp(call.ctypes.data)
    problem.n, problem.m, problem.ms = len(x), len(upper), len(x)
    problem.H, problem.f, problem.A = hessian.ctypes.data, slope.ctypes.data, rows.ctypes.data
    problem.bupper, problem.blower = upper.ctypes.data, lower.ctypes.data
    result.x, result.lam = x.ctypes.data, duals.ctypes.data
    _quadprog(start + _RESULT_AT, start, start + _SETTINGS_AT)
    return result.exitflag, result.fval
