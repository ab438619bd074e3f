"""What a compiled problem returns."""

from enum import StrEnum

import numpy as np

from safe_filters.arrays import Floats, Ints


class Outcome(StrEnum):
    """How a solve ended."""

    SOLVED = "solved"
    INFEASIBLE = "infeasible"
    UNBOUNDED = "unbounded"
    FAILED = "failed"  # no solver reached an answer that passes the residual checks


# A solver's outcome, its point (see `Program.outputs`) and the minimised objective.
Solution = tuple[Outcome, Floats, float]

INFEASIBLE: Solution = (Outcome.INFEASIBLE, np.empty(0), np.inf)
UNBOUNDED: Solution = (Outcome.UNBOUNDED, np.empty(0), -np.inf)
FAILED: Solution = (Outcome.FAILED, np.empty(0), np.nan)


class Answer:
    """The result of one call: `solved`, `status`, the objective's `value`, and each Variable by its name."""

    __slots__ = ("_outputs", "_point", "solved", "status", "value")

    def __init__(self, status: Outcome, point: Floats, value: float, outputs: dict[str, Ints]) -> None:
        self.solved = status == "solved"
        self.status = status
        self.value = value
        self._point = point
        self._outputs = outputs

    def __getitem__(self, name: str) -> Floats:
        """Return a new array with the value of the Variable called `name`."""
        if name not in self._outputs:
            raise KeyError(f"no Variable is named {name!r}; the names are {', '.join(self._outputs)}")
        if not self.solved:
            raise ValueError(f"{name} has no value, as the status is '{self.status}'; check `solved` first")
        return self._point[self._outputs[name]]

    def __repr__(self) -> str:
        values = "".join(f", {name}={self[name]}" for name in self._outputs if self.solved)
        return f"Answer({self.status}, value={self.value:.6g}{values})"
