"""Users' margins, joined into one function."""

from collections.abc import Sequence

import numpy as np

from safe_filters.arrays import Floats, finite
from safe_filters.constraints import Margin, names_of
from safe_filters.dynamics.functions import Function, Law, adapt
from safe_filters.model import Constraint
from safe_filters.pickling import WritableArrays

LARGEST = 1e9  # stands for an infinite margin, whose differences would not be numbers


class Margins(WritableArrays):
    """`law.function(state, law.parameters, out)` writes every margin's values into `out`, one a column.

    `state` is any valid state: it shows how many values each margin has.
    """

    def __init__(self, constraints: Sequence[Constraint], state: Floats):
        if not names_of(constraints):
            raise ValueError("Dynamics needs at least one Margin")
        self.names: list[str] = []
        self.buffers: list[float] = []
        self._sources: list[tuple[Margin, slice]] = []
        fill, used = None, 0
        for margin in constraints:
            if not isinstance(margin, Margin):
                raise ValueError(
                    f"{type(margin).__name__} needs a Robot; with Dynamics, state it as a Margin"
                )
            count = 0 if margin.parameters is None else len(margin.parameters)
            extra = [] if margin.parameters is None else [finite(margin.parameters, "parameters", (count,))]
            sample = np.asarray(margin.function(state.copy(), *extra))
            if sample.dtype.kind not in "fi" or sample.ndim > 1 or sample.size == 0:
                raise ValueError(f"the margin {margin.name!r} must give a number or a vector, got {sample!r}")
            span = used if extra else -1, used + count
            fill = adapt(_chain, margin.function, fill, len(self.names), sample.size * sample.ndim, *span)
            self._sources += [(margin, slice(*span))] * len(extra)
            self.names += [margin.name] * sample.size
            self.buffers += [margin.buffer] * sample.size
            used += count
        assert fill is not None
        self.law = Law(np.zeros(used), fill)
        self.refresh()

    def refresh(self) -> None:
        """Take the margins' present parameters."""
        for margin, span in self._sources:
            self.law.parameters[span] = margin.parameters


def _chain(
    function: Function, earlier: Function | None, column: int, size: int, first: int, end: int
) -> Function:
    """Add a margin to the `earlier` ones. `size` is 0 for a number, and `first` is -1 without parameters."""
    is_chained, is_parametric, is_vector = earlier is not None, first >= 0, size > 0

    def fill(state: Floats, parameters: Floats, out: Floats) -> None:
        if is_chained:
            earlier(state, parameters, out)  # type: ignore[misc]
        values = function(state, parameters[first:end]) if is_parametric else function(state)
        if is_vector:
            if len(values) != size:
                raise ValueError("a margin must give the same number of values in every state")
            for index in range(size):
                out[column + index] = LARGEST if values[index] > LARGEST else values[index]
        else:
            out[column] = LARGEST if values > LARGEST else values

    return fill
