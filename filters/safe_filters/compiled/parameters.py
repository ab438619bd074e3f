"""Checks a call's keyword arguments and lays them end to end."""

from collections.abc import Sequence
from typing import Any

import cvxpy as cp
import numpy as np

from safe_filters.arrays import FLOAT64, Floats
from safe_filters.compiled.program import Program, as_dense

ROUNDING = 1e-10  # how far a value may be outside its declared range, as in cvxpy
STRUCTURES = ("symmetric", "PSD", "NSD", "integer", "boolean")
ONE = np.ones(1).tobytes()


class Parameters:
    """The Parameters of a problem. `ranges`, shape (2, len(theta)), holds the limits of each entry."""

    def __init__(self, parameters: Sequence[cp.Parameter], program: Program) -> None:
        self.shapes = {parameter.name(): parameter.shape for parameter in parameters}
        self.structured = [
            cp.Parameter(parameter.shape, parameter.name(), **parameter.attributes)
            for parameter in parameters
            if any(parameter.attributes[structure] for structure in STRUCTURES)
        ]
        low, high = np.hstack([*map(_declared_range, parameters), [[1.0], [1.0]]])
        largest = np.where(program.may_be_infinite(len(low)), np.inf, np.finfo(float).max)
        self.ranges = np.clip([low - ROUNDING, high + ROUNDING], -largest, largest)

    def flatten(self, values: dict[str, Any]) -> Floats:
        """Return theta. The solvers compare it with `ranges`, and `check_ranges` explains what they find."""
        # Joining bytes takes half the time of np.concatenate.
        pieces = []
        for name, shape in self.shapes.items():
            value = values.get(name)
            if type(value) is not np.ndarray or value.dtype is not FLOAT64 or value.shape != shape:
                self._check_names(values)
                value = values[name] = _as_array(name, value, shape)
            pieces.append(value.tobytes())
        if len(values) != len(pieces):
            self._check_names(values)
        for parameter in self.structured:
            _check_structure(parameter, values[parameter.name()])
        pieces.append(ONE)
        return np.frombuffer(b"".join(pieces))

    def _check_names(self, values: dict[str, Any]) -> None:
        if values.keys() != self.shapes.keys():
            wrong = [f"{name} is missing" for name in self.shapes if name not in values]
            wrong += [f"{name} is unknown" for name in values if name not in self.shapes]
            raise ValueError(f"{'; '.join(wrong)}: the Parameters are {', '.join(self.shapes) or 'none'}")

    def check_ranges(self, theta: Floats) -> None:
        """Raise a ValueError that names the first Parameter with an entry outside its range."""
        inside = (self.ranges[0] <= theta) & (theta <= self.ranges[1])
        if inside.all():
            return
        index = int(inside.argmin())
        ends = np.cumsum([np.prod(shape, dtype=int) for shape in self.shapes.values()])
        name = list(self.shapes)[np.searchsorted(ends, index, side="right")]
        if np.isnan(theta[index]):
            raise ValueError(f"{name} contains NaN")
        if np.isinf(theta[index]) and np.isfinite(self.ranges[:, index]).all():
            raise ValueError(f"{name} contains infinity, which only the bound of a linear inequality may")
        raise ValueError(f"{name} contains {theta[index]}, against its declared sign, bounds or zeros")


def _as_array(name: str, value: Any, shape: tuple[int, ...]) -> Floats:
    try:
        array = as_dense(value).astype(np.float64, casting="same_kind")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be real numbers of shape {shape}, got {value!r:.60}") from error
    if array.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, got shape {array.shape}")
    return array


def _declared_range(parameter: cp.Parameter) -> Floats:
    """Return the least and greatest value of each entry, shape (2, size)."""
    stored = np.ones(parameter.shape, dtype=bool)
    if parameter.attributes["diag"]:
        stored = np.eye(len(stored), dtype=bool)
    elif parameter.sparse_idx is not None:
        stored[...] = False
        stored[parameter.sparse_idx] = True
    ends = map(as_dense, parameter.get_bounds())
    return np.stack([np.where(stored, end, 0.0).ravel() for end in ends])


def _check_structure(parameter: cp.Parameter, value: Floats) -> None:
    if not np.isfinite(value).all():
        raise ValueError(f"{parameter.name()} contains NaN or infinity")
    nearest = parameter.project(value)
    if np.abs(nearest - value).max() > 1e-8 * max(1.0, np.abs(value).max()):
        declared = ", ".join(structure for structure in STRUCTURES if parameter.attributes[structure])
        raise ValueError(f"{parameter.name()} is not as it was declared: {declared}")
