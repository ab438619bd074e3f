"""The discrete-time barrier filter."""

from collections.abc import Sequence

from safe_filters.arrays import Floats
from safe_filters.correction import ModelFilter
from safe_filters.filter import Decision
from safe_filters.model import Constraint, Model


class BarrierFilter(ModelFilter):
    """The nearest action that is safe for as long as it is held, and leaves a safe way to stop.

    The barrier is the smallest margin along the backup controller's path. It covers first- and second-order
    constraints alike; docs/filters.md derives it.

    `mass_error` (0.2 is 20%) and `push` (N) give the robust form. `buffer` scales the filter's extra margins.
    """

    def __init__(
        self,
        model: Model,
        constraints: Sequence[Constraint],
        *,
        mass_error: float = 0.0,
        push: float = 0.0,
        buffer: float = 1.0,
    ):
        super().__init__(model, constraints, 1, mass_error, push, buffer)

    def decide(self, proposed: Floats, state: Floats) -> Decision:
        return self.decision(*self.correct(proposed, state))
