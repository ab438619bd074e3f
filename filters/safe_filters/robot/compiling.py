"""How the robot's kernels are compiled and called."""

from collections.abc import Callable
from typing import Any
from unittest.mock import patch

from numba import config, njit, typeof

# Kernels allocate nothing, so they need no reference counts, which would cost more than their arithmetic.
_OPTIONS: dict[str, Any] = {
    "_nrt": False,
    "error_model": "numpy",
    "fastmath": {"contract"},
    "no_cfunc_wrapper": True,
}
# A call copies every table's header, so kernels are inlined, but for long ones that are used in several places.
_INTERNAL = {**_OPTIONS, "no_cpython_wrapper": True}
kernel = njit(**_INTERNAL, forceinline=True)
long_kernel = njit(**_INTERNAL)
entry_point = njit(**_OPTIONS, cache=True)


def direct(function: Any) -> Callable[..., Any]:
    """Call an entry point without Numba's dispatch, which inspects every table at every call.

    Nothing checks the arguments after the first call: they must always have the same types and layouts.
    """
    compiled = None

    def call(*arguments: Any) -> Any:
        nonlocal compiled
        if compiled is None:
            # Loops over a few joints are too short to gain from vectors, whose code crowds the cache.
            with patch.object(config, "LOOP_VECTORIZE", 0):
                compiled = function.compile(tuple(map(typeof, arguments)))
        return compiled(*arguments)

    return call
