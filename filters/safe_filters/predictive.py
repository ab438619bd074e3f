"""The predictive safety filter."""

from collections.abc import Sequence

import numpy as np

from safe_filters.arrays import Floats
from safe_filters.correction import ModelFilter
from safe_filters.filter import Decision, Status
from safe_filters.model import Constraint, Model

MOST_VARIABLES = 500


class PredictiveFilter(ModelFilter):
    """The nearest action that starts a safe plan of `horizon` actions.

    A safe plan keeps the tightened margins at every physics step, and ends where the terminal controller
    keeps them for ever. When none is found, the filter follows the rest of its last plan, and then that
    controller. docs/own-dynamics.md derives it.

    `mass_error` (0.2 is 20%) and `push` (N) give the robust form. `buffer` scales the filter's extra margins.
    """

    def __init__(
        self,
        model: Model,
        constraints: Sequence[Constraint],
        horizon: int = 20,
        mass_error: float = 0.0,
        push: float = 0.0,
        buffer: float = 1.0,
    ):
        if (
            isinstance(model, Model)
            and isinstance(horizon, int)
            and horizon * len(model.low) > MOST_VARIABLES
        ):
            raise ValueError(
                f"horizon times the action's size must be at most {MOST_VARIABLES}, got {horizon}"
            )
        super().__init__(model, constraints, horizon, mass_error, push, buffer)
        self._stored = np.zeros(0)  # the actions of the last safe plan that are still to come

    def reset(self) -> None:
        super().reset()
        self._stored = np.zeros(0)

    def decide(self, proposed: Floats, state: Floats) -> Decision:
        size = len(proposed)
        self.forecast.begin(state)
        target = self.forecast.backup(np.minimum(np.maximum(proposed, self.low), self.high))
        target[:size] = proposed
        plan, status = self.correct(target, state, self.forecast.backup(self._stored))
        self._stored = plan[size:].copy() if status != Status.RELAXED else np.zeros(0)
        return self.decision(plan, status)

    def fallback_plan(self) -> Floats:
        """Return the stored plan and then the terminal controller, or that alone if it does better."""
        plans = self.forecast.backup(self._stored), self.forecast.backup()
        return min(plans, key=self.forecast.check)
