"""A model from the user's own function."""

import copy
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from safe_filters.arrays import Floats, finite, positive
from safe_filters.dynamics.backup import Backup
from safe_filters.dynamics.design import check_opposed, design_terminal, settling_periods
from safe_filters.dynamics.forecast import DynamicsForecast, DynamicsGauge
from safe_filters.dynamics.functions import (
    Function,
    adapt,
    optional_arguments,
    runge_kutta,
    standard_step,
)
from safe_filters.dynamics.margins import Margins
from safe_filters.dynamics.residual import fit_residual
from safe_filters.dynamics.rest import equilibrium, free_coordinates
from safe_filters.model import Constraint, Forecast, Gauge, Model, Uncertainty

MOST_SUBSTEPS = 1000


class Dynamics(Model):
    """A system given by `step(state, action)`, which returns the state one physics step later.

    An action lies between `low` and `high`, shape (m,), and is held for `substeps` physics steps. `rest`,
    shape (n,), is near a state in which some action holds the system still.

    The state comes from `read_state()`, or else from the env's observation, by way of `from_observation` if
    the two differ. `backup` replaces the controller that is designed about `rest`.

    For the robust filters, `step` also takes `push` (a vector of `push_size`, by default m) or `mass_scale`
    (1.0 for the nominal masses), under these names. `error`, shape (n,), bounds each coordinate's prediction
    error over one control period.

    If `step`, the margins and the backup are all Numba-jitted, the filter runs compiled.
    """

    def __init__(
        self,
        step: Function,
        low: ArrayLike,
        high: ArrayLike,
        rest: ArrayLike,
        *,
        substeps: int = 1,
        read_state: Callable[[], ArrayLike] | None = None,
        from_observation: Callable[[Any], ArrayLike] | None = None,
        backup: Backup | Function | None = None,
        error: ArrayLike | None = None,
        push_size: int | None = None,
    ):
        self.low = finite(np.atleast_1d(low), "low", (np.size(low),))
        self.high = finite(np.atleast_1d(high), "high", self.low.shape)
        if not self.low.size or (self.low >= self.high).any():
            raise ValueError(f"low {self.low} must be below high {self.high}")
        self.action_scale = (self.high - self.low) / 2
        self.rest = finite(rest, "rest", (max(np.size(rest), 1),))
        self.state_size = len(self.rest)
        if not isinstance(substeps, int | np.integer) or not 1 <= substeps <= MOST_SUBSTEPS:
            raise ValueError(f"substeps must be a whole number from 1 to {MOST_SUBSTEPS}, got {substeps!r}")
        self.substeps = int(substeps)
        self.error = np.zeros_like(self.rest) if error is None else finite(error, "error", self.rest.shape)
        if (self.error < 0).any():
            raise ValueError(f"error must not be negative, got {self.error}")
        if read_state and from_observation:
            raise ValueError("give read_state or from_observation, not both")
        self._read, self._convert = read_state, from_observation
        self._observation: Any = None
        self._detached = False
        self.backup = Backup(backup) if callable(backup) else backup
        if not isinstance(self.backup, Backup | None):
            raise ValueError(f"backup must be a Backup or a function of the state, got {backup!r}")
        self._calm: Floats = np.zeros(
            len(self.low) if push_size is None else int(positive(push_size, "push_size"))
        )
        sample = (self.low + self.high) / 2, self._calm, 1.0
        self._arguments, self._step = optional_arguments(step), standard_step(step, self.rest.copy(), *sample)
        first = self._step(self.rest.copy(), *sample)
        finite(first, "the state that the dynamics return", self.rest.shape)

    @classmethod
    def from_derivative(
        cls,
        derivative: Function,
        low: ArrayLike,
        high: ArrayLike,
        rest: ArrayLike,
        *,
        control_period: float,
        **options: Any,
    ) -> "Dynamics":
        """Integrate `derivative(state, action)` with one Runge-Kutta step for each of the `substeps`."""
        model = cls(derivative, low, high, rest, **options)
        model._step = adapt(
            runge_kutta, model._step, positive(control_period, "control_period") / model.substeps
        )
        return model

    def predict(self, state: ArrayLike, action: ArrayLike) -> Floats:
        """Return the state one control period later."""
        return self._advance(
            finite(state, "state", self.rest.shape), finite(action, "action", self.low.shape)
        )

    def with_residual(self, states: ArrayLike, actions: ArrayLike, next_states: ArrayLike) -> "Dynamics":
        """Return a copy corrected on k transitions of one control period, shapes (k, n), (k, m) and (k, n).

        Its `error` is the largest that remains on transitions held out from the fit.
        """
        count = len(np.atleast_1d(states))
        transitions = (
            finite(states, "states", (count, self.state_size)),
            np.clip(finite(actions, "actions", (count, len(self.low))), self.low, self.high),
            finite(next_states, "next_states", (count, self.state_size)),
        )
        free = free_coordinates(self._advance, *equilibrium(self._advance, self.rest, self.low, self.high))
        model = copy.copy(self)
        model._step, model.error = fit_residual(self._step, self.substeps, self._calm, free, transitions)
        return model

    def read_state(self) -> Floats:
        if self._detached:
            raise ValueError(
                "this model reads another env: pass a function that makes the filter from the env"
            )
        if self._read:
            return finite(self._read(), "the state from read_state", self.rest.shape)
        if self._observation is None:
            raise ValueError(
                "the model has no state: wrap an env, pass the state to the filter, or give read_state"
            )
        state = self._convert(self._observation) if self._convert else self._observation
        return finite(state, "the state from the observation", self.rest.shape)

    def observe(self, observation: Any) -> None:
        self._observation = observation

    def detach(self) -> None:
        self._detached, self._read = self._detached or self._read is not None, None

    def gauge(self, constraints: Sequence[Constraint]) -> Gauge:
        return DynamicsGauge(Margins(constraints, self.rest))

    def forecast(self, constraints: Sequence[Constraint], horizon: int, uncertainty: Uncertainty) -> Forecast:
        margins, errors = Margins(constraints, self.rest), self._errors(uncertainty)
        gauge = DynamicsGauge(margins)
        bind = functools.partial(
            DynamicsForecast, self._step, self.substeps, margins, self.state_size, uncertainty.buffer
        )
        terminal = design_terminal(
            self._advance,
            self.rest,
            self.low,
            self.high,
            self.backup,
            lambda state: float(np.nan_to_num(gauge(state[None]).min(), nan=-1.0)),
            lambda candidate: bind(candidate, errors[:0], 1),
        )
        if len(errors):
            # Errors must act for about as long from every state, or the tightening would jump between steps.
            terminal = terminal._replace(fewest_periods=settling_periods(self._advance, self.rest, terminal))
            for error in (*errors, *-errors):
                check_opposed(functools.partial(self._advance, error=error), self.rest, terminal)
        return bind(terminal, errors, horizon)

    def _advance(self, state: Floats, action: Floats, error: Floats | None = None) -> Floats:
        state, action, push, mass_scale = state.copy(), action.copy(), self._calm, 1.0
        if error is not None:
            state += error[-len(state) :]
            push, mass_scale = error[1 : -len(state)], 1 + error[0]
        for _ in range(self.substeps):
            state = self._step(state, action, push, mass_scale)
        return state

    def _errors(self, uncertainty: Uncertainty) -> Floats:
        for option, size, name in (
            ("mass_error", uncertainty.mass, "mass_scale"),
            ("push", uncertainty.push, "push"),
        ):
            if size and name not in self._arguments:
                raise ValueError(f"{option} needs dynamics that take an argument named {name}")
        # A push moves the lightest system most.
        pushes = np.full(len(self._calm), uncertainty.push / (1 - uncertainty.mass))
        extremes = np.concatenate([[uncertainty.mass], pushes, self.error])
        return np.diag(extremes)[extremes > 0]
