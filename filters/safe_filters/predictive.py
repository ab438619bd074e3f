"""The predictive safety filter."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple
from typing import Protocol, cast, runtime_checkable

import numpy as np

from safe_filters.arrays import Floats
from safe_filters.barrier import BarrierFilter
from safe_filters.correction import ModelFilter
from safe_filters.filter import Decision
from safe_filters.model import Constraint, Model

MOST_VARIABLES = 500
HOPELESS = 100.0  # buffers


@runtime_checkable
class Tracking(Protocol):
    """A forecast for systems that may be unstable, whose `cuts` are about the plan checked last, safe or not.

    The stored plan is then a better place to linearise than a proposal that topples the system.
    """

    def resume(self, state: Floats, plan: Floats) -> Floats:
        """Return the rest of `plan`, made in `state` one period ago, with feedback on the error since."""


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
        longest = MOST_VARIABLES // len(model.low) if isinstance(model, Model) else MOST_VARIABLES
        if isinstance(horizon, int) and horizon > longest:
            raise ValueError(f"horizon must be at most {longest} for this model, got {horizon}")
        super().__init__(model, constraints, horizon, mass_error, push, buffer)
        self._stored: tuple[Floats, Floats] | None = None  # the last call's state and plan

    def _bind(self, model: Model) -> None:
        super()._bind(model)
        self._tracks = isinstance(self.forecast, Tracking)
        if not self._tracks:
            # A robot's cuts hold only near their plan, and one wild torque spoils all the periods after it.
            mass, push, buffer = astuple(self.uncertainty)
            self._barrier = BarrierFilter(model, self.constraints, mass_error=mass, push=push, buffer=buffer)
            self.hopeless = HOPELESS

    def reset(self) -> None:
        super().reset()
        self._stored = None

    def decide(self, proposed: Floats, state: Floats) -> Decision:
        self.forecast.begin(state)
        target = self.forecast.backup(np.minimum(np.maximum(proposed, self.low), self.high))
        target[: len(proposed)] = proposed
        plan, status = self.correct(target, state, self._resumed if self._tracks else None)
        self._stored = state.copy(), plan
        return self.decision(plan, status)

    def first_retreats(self, target: Floats, state: Floats) -> Iterator[Floats]:
        """The barrier's action, followed by braking, is a safe plan or nearly one."""
        if not self._tracks:
            yield self.forecast.backup(self._barrier.decide(target[: len(self.low)], state).action)

    def fallback_plan(self) -> Floats:
        """Return the stored plan and then the terminal controller, or that alone if it does better."""
        return min(self._resumed(), self.forecast.backup(), key=self.forecast.check)

    def _resumed(self) -> Floats:
        if self._stored is None:
            return self.forecast.backup()
        if self._tracks:
            return cast(Tracking, self.forecast).resume(*self._stored)
        return self.forecast.backup(self._stored[1][len(self.low) :])
