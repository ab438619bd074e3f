"""How kernels are compiled, cached and called."""

import functools
import hashlib
import inspect
import re
from collections.abc import Callable
from pathlib import Path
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


def cached(function: Callable[..., Any], **options: Any) -> Any:
    """Numba's `njit(cache=True)`, compiled anew when any module that the function can reach has changed.

    Numba itself watches only the function's own file, so that an upgrade would run the old code of the others.
    """
    dispatcher = njit(cache=True, **options)(function)
    depth, file = function.__module__.count("."), Path(inspect.getfile(function))
    dispatcher._cache._cache_file._source_stamp = _fingerprint(file, file.parents[depth - 1])
    return dispatcher


entry_point: Any = functools.partial(cached, **_OPTIONS)


@functools.cache
def _fingerprint(file: Path, package: Path) -> str:
    """Hash a file, and the modules of its package that it imports from, directly or not."""
    files = [file]
    for each in files:
        source = each.read_text("utf-8")
        for module, name in re.findall(rf"^from {package.name}([\w.]*) import (\w*)", source, re.MULTILINE):
            place = package.joinpath(*module.split("."))
            found = place.with_suffix(".py"), place / f"{name}.py"
            files += [path for path in found if path.is_file() and path not in files]
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()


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
