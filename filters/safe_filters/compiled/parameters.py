"""Checks a call's keyword arguments and lays them end to end."""

from collections.abc import Sequence
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from safe_filters.arrays import Floats
from safe_filters.compiled.program import Program

ROUNDING = 1e-10  # how far a value may be outside its declared range, as in cvxpy
STRUCTURES = ("symmetric", "PSD", "NSD", "diag", "sparsity", "integer", "boolean")
ONE = np.ones(1)


class Parameters:
    """The Parameters of a problem. `ranges`, shape (len(theta), 2), holds the limits of each entry."""

    def __init__(self, parameters: Sequence[cp.Parameter], program: Program) -> None:
        self.shapes = {parameter.name(): parameter.shape for parameter in parameters}
        self.structured = [
            cp.Parameter(parameter.shape, parameter.name(), **parameter.attributes)
            for parameter in parameters
            if any(parameter.attributes[structure] for structure in STRUCTURES)
        ]
        ranges = np.concatenate([*map(_declared_range, parameters), [[1.0, 1.0]]])
        largest = np.where(program.may_be_infinite(len(ranges)), np.inf, np.finfo(float).max)[:, None]
        self.ranges = np.clip(ranges + np.array([-ROUNDING, ROUNDING]), -largest, largest)

    def flatten(self, values: dict[str, Any]) -> Floats:
        """Return theta. The solvers compare it with `ranges`, and `check_ranges` explains what they find."""
        if values.keys() != self.shapes.keys():
            wrong = [f"{name} is missing" for name in self.shapes if name not in values]
            wrong += [f"{name} is unknown" for name in values if name not in self.shapes]
            raise ValueError(f"{'; '.join(wrong)}: the Parameters are {', '.join(self.shapes) or 'none'}")
        arrays = []
        for name, shape in self.shapes.items():
            value = values[name]
            if type(value) is not np.ndarray or value.shape != shape or value.dtype.kind != "f":
                value = values[name] = _as_array(name, value, shape)
            arrays.append(value)
        for parameter in self.structured:
            _check_structure(parameter, values[parameter.name()])
        arrays.append(ONE)
        return np.concatenate(arrays, axis=None, dtype=np.float64)

    def check_ranges(self, theta: Floats) -> None:
        """Raise a ValueError that names the first Parameter with an entry outside its range."""
        inside = (self.ranges[:, 0] <= theta) & (theta <= self.ranges[:, 1])
        if inside.all():
            return
        index = int(inside.argmin())
        ends = np.cumsum([np.prod(shape, dtype=int) for shape in self.shapes.values()])
        name = list(self.shapes)[np.searchsorted(ends, index, side="right")]
        if np.isnan(theta[index]):
            raise ValueError(f"{name} contains NaN")
        if np.isinf(theta[index]) and np.isfinite(self.ranges[index]).all():
            raise ValueError(f"{name} contains infinity, which only the bound of a linear inequality may")
        raise ValueError(
            f"{name} contains {theta[index]}, outside the sign or bounds that it was declared with"
        )


def _as_array(name: str, value: Any, shape: tuple[int, ...]) -> Floats:
    try:
        array = np.asarray(value.toarray() if sparse.issparse(value) else value)
        array = array.astype(np.float64, casting="same_kind")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be real numbers of shape {shape}, got {value!r:.60}") from error
    if array.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, got shape {array.shape}")
    return array


def _declared_range(parameter: cp.Parameter) -> Floats:
    low, high = parameter.get_bounds()
    ends = [end.toarray() if sparse.issparse(end) else end for end in (low, high)]
    return np.stack([np.broadcast_to(end, parameter.shape).ravel() for end in ends], axis=1)


def _check_structure(parameter: cp.Parameter, value: Floats) -> None:
    if not np.isfinite(value).all():
        raise ValueError(f"{parameter.name()} contains NaN or infinity")
    nearest = parameter.project(value.astype(np.float64))
    if np.abs(nearest - value).max() > 1e-8 * max(1.0, np.abs(value).max()):
        declared = ", ".join(structure for structure in STRUCTURES if parameter.attributes[structure])
        raise ValueError(f"{parameter.name()} is not as it was declared: {declared}")
