"""Array types, and the check that users' numbers pass before anything uses them."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.int64]
Records = Any  # an array of a structured type

FLOAT32, FLOAT64 = (
    np.dtype(np.float32),
    np.dtype(np.float64),
)  # NumPy converts a type at every use, but not these


def finite(value: ArrayLike, name: str, shape: tuple[int, ...]) -> Floats:
    """Return a float64 copy of `value`, or raise a ValueError that says what is wrong with `name`."""
    try:
        array = np.array(value, FLOAT64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be numbers of shape {shape}, got {value!r}") from error
    if array.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, got shape {array.shape}")
    # On arrays as small as an action, Python's sum is several times as quick as NumPy's test.
    if not math.isfinite(sum(array.ravel().tolist())) and not np.isfinite(array).all():
        raise ValueError(f"{name} contains NaN or infinity: {array}")
    return array


def positive(value: float, name: str, *, or_zero: bool = False) -> float:
    """Return `value` as a float, or raise a ValueError unless it is finite and positive."""
    number = float(finite(value, name, ()))
    if number < 0 or (number == 0 and not or_zero):
        raise ValueError(f"{name} must be {'zero or more' if or_zero else 'positive'}, got {value}")
    return number
