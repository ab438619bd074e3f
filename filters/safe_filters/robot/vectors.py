"""Arithmetic on 3-vectors for compiled code. Results are tuples, which stay in registers."""

import math
from typing import Any

from safe_filters.compiling import kernel

Vector = tuple[float, float, float]

ZERO = (0.0, 0.0, 0.0)


@kernel
def load(a: Any) -> Vector:
    return a[0], a[1], a[2]


@kernel
def store(into: Any, a: Vector) -> None:
    into[0], into[1], into[2] = a


@kernel
def add(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@kernel
def subtract(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@kernel
def times(s: float, a: Vector) -> Vector:
    return s * a[0], s * a[1], s * a[2]


@kernel
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@kernel
def length(a: Vector) -> float:
    return math.sqrt(dot(a, a))


@kernel
def apply(matrix: Any, a: Vector) -> Vector:
    """Return matrix @ a."""
    return (
        matrix[0, 0] * a[0] + matrix[0, 1] * a[1] + matrix[0, 2] * a[2],
        matrix[1, 0] * a[0] + matrix[1, 1] * a[1] + matrix[1, 2] * a[2],
        matrix[2, 0] * a[0] + matrix[2, 1] * a[1] + matrix[2, 2] * a[2],
    )


@kernel
def apply_transposed(matrix: Any, a: Vector) -> Vector:
    """Return matrix.T @ a."""
    return (
        matrix[0, 0] * a[0] + matrix[1, 0] * a[1] + matrix[2, 0] * a[2],
        matrix[0, 1] * a[0] + matrix[1, 1] * a[1] + matrix[2, 1] * a[2],
        matrix[0, 2] * a[0] + matrix[1, 2] * a[1] + matrix[2, 2] * a[2],
    )
