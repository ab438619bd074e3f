"""The search for a safe plan that the barrier and predictive filters share."""

import copy
import itertools
import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from safe_filters.arrays import Floats, positive
from safe_filters.compiling import direct, entry_point
from safe_filters.constraints import ActionConstraint, names_of
from safe_filters.cuts import clear_cuts
from safe_filters.filter import Decision, SafetyFilter, Status
from safe_filters.model import Constraint, Model, Uncertainty
from safe_filters.projection import Projection

Guess = Callable[[], Floats]

ITERATIONS = 6
AIMED = 2  # of these, how many seek the nearest plan; the rest only make the last one safe
RETREATS = (0.6, 0.25, 0.05, 0.0)  # where each retry starts, from the backup plan to the last one tried
TAIL_WEIGHT = 0.03  # later actions of a plan only need to stay near their guess
FEEDBACK_ROOM = 0.1  # of the range at each limit, which a robust plan's later actions leave for errors
SNAP = 0.02  # a first action this near the proposed one, in action scales, is tried as proposed


@direct
@entry_point
def _clip(plan: Floats, low: Floats, high: Floats, clipped: Floats) -> None:
    for entry in range(len(plan)):
        clipped[entry] = min(max(plan[entry], low[entry]), high[entry])


class ModelFilter(SafetyFilter):
    """A filter that corrects plans by sequential quadratic programming on a model's forecast.

    The QP only suggests. A plan counts as safe when the nonlinear forecast has checked that very plan.
    """

    hopeless = math.inf  # a shortfall beyond which a plan's cuts are not worth following

    def __init__(
        self,
        model: Model,
        constraints: Sequence[Constraint],
        horizon: int,
        mass_error: float,
        push: float,
        buffer: float,
    ):
        if not isinstance(model, Model):
            raise ValueError(f"expected a Robot or a Dynamics model, got {model!r}")
        self.constraints = (constraints,) if isinstance(constraints, Constraint) else tuple(constraints)
        if not names_of(self.constraints):
            raise ValueError("a filter needs at least one constraint")
        if not isinstance(horizon, int) or horizon < 1:
            raise ValueError(f"horizon must be a whole number, 1 or more, got {horizon!r}")
        self.horizon = horizon
        self.uncertainty = Uncertainty(mass_error, push, positive(buffer, "buffer"))
        self._bind(model)

    def _bind(self, model: Model) -> None:
        self.model, self.low, self.high = model, model.low, model.high
        model.reset()
        rules = [c for c in self.constraints if isinstance(c, ActionConstraint)]
        margins = [c for c in self.constraints if not isinstance(c, ActionConstraint)]
        self.forecast = model.forecast(margins, self.horizon, self.uncertainty)
        self._low, self._high = np.tile(np.array([self.low, self.high], np.float64), self.horizon)
        weights = np.outer([1.0] + [TAIL_WEIGHT] * (self.horizon - 1), 1 / model.action_scale).ravel()
        capacity = len(self.forecast.cuts.bounds)
        is_robust = bool(self.uncertainty.mass or self.uncertainty.push)
        spare = np.outer(
            [0.0] + [FEEDBACK_ROOM * is_robust] * (self.horizon - 1), self.high - self.low
        ).ravel()
        self._project = Projection(
            self._low + spare, self._high - spare, weights, capacity, len(self.low), rules
        )

    @property
    def state_size(self) -> int:
        return self.model.state_size

    def read_state(self) -> Floats:
        return self.model.read_state()

    def reset(self) -> None:
        self.model.reset()

    def observe(self, observation: object, info: dict[str, object]) -> None:
        self.model.observe(observation)

    def narrow(self, low: Floats, high: Floats) -> None:
        model = copy.copy(self.model)
        model.low, model.high = low, high
        self._bind(model)

    def for_new_env(self, env: object) -> SafetyFilter:
        # The copy shares the constraints, so that it too sees a zone moved or a Parameter set.
        shared = (*self.constraints, *self._project.parameters.values())
        clone = copy.deepcopy(self, {id(item): item for item in shared})
        clone.model.detach()
        return clone

    def correct(self, target: Floats, state: Floats, guess: Guess | None = None) -> tuple[Floats, Status]:
        """Return the safe plan nearest to `target`, which starts with the proposed action, and a status."""
        self.forecast.begin(state)
        plan = self.search(target, guess)
        if plan is None:
            plan, status = self._retreat(target, state)
        else:
            size = self.low.size * plan.itemsize
            same = plan.tobytes()[:size] == target.tobytes()[:size]
            status = Status.UNCHANGED if same else Status.CORRECTED
        # From an unsafe state, a forecast passes plans that lead back to safety. They are still not safe.
        return plan, Status.RELAXED if self.forecast.margin < 0 else status

    def search(self, target: Floats, guess: Guess | None = None) -> Floats | None:
        """Return a checked plan near `target`, or None. Call `forecast.begin` first.

        If `target` is unsafe, `guess()` is checked next, so that the forecast can linearise near the answer.
        """
        plan: Floats | None = self._within_limits(target)
        may_snap, size = self.horizon > 1, len(self.low)
        for iteration in range(ITERATIONS):
            assert plan is not None
            self._tried = plan
            shortfall = self.forecast.check(plan)
            if shortfall == 0 and self._project.allows(plan, 1e-6 if iteration else 0.0):
                return plan
            if shortfall > self.hopeless:
                break
            if guess is not None and iteration == 0:
                self.forecast.check(guess())
            # Aiming at a far target slides along curved constraints for ever; aiming at the plan converges.
            aim = target if iteration < AIMED or self.horizon > 1 else plan
            plan = self._project(self.forecast.cuts, aim)
            if plan is None and iteration and self.horizon == 1:
                # Cuts that were made at other plans can contradict each other. Those of this plan alone may not.
                clear_cuts(self.forecast.cuts)
                self.forecast.check(aim := self._tried)
                plan = self._project(self.forecast.cuts, aim)
            if plan is None:
                # Cuts ask for more than safety does, so a plan that nearly meets them may still pass.
                plan = self._project(self.forecast.cuts, aim, soft=True)
            if plan is None:
                break
            if may_snap and (abs(plan[:size] - target[:size]) < SNAP * self.model.action_scale).all():
                plan[:size], may_snap = target[:size].clip(self.low, self.high), False
        return None

    def fallback_plan(self) -> Floats:
        """Return the plan to follow when no other is found."""
        return self.forecast.backup()

    def first_retreats(self, target: Floats, state: Floats) -> Iterable[Floats]:
        """Return plans to search from when none is found from `target`, before those near the backup."""
        return ()

    def decision(self, plan: Floats, status: Status) -> Decision:
        """Describe the plan that the forecast checked last."""
        return Decision(plan[: len(self.low)], status, self.forecast.margin, self.forecast.constraint)

    def _within_limits(self, plan: Floats) -> Floats:
        clipped = np.empty(len(plan))
        _clip(plan, self._low, self._high, clipped)
        return clipped

    def _retreat(self, target: Floats, state: Floats) -> tuple[Floats, Status]:
        """Cuts made far from any safe plan can mislead, so start again ever nearer to the backup plan."""
        failed, backup = self._tried, self.fallback_plan()
        nearer = [backup + share * (failed - backup) for share in RETREATS]
        for start in itertools.chain(
            self.first_retreats(target, state), nearer, self.forecast.other_backups()
        ):
            self.forecast.begin(state)
            plan = self.search(start)
            if plan is not None:
                return plan, Status.FALLBACK if np.array_equal(plan, backup) else Status.CORRECTED
        return self._violate_least(backup, state)

    def _violate_least(self, backup: Floats, state: Floats) -> tuple[Floats, Status]:
        self.forecast.begin(state)
        self.forecast.check(backup)
        best, least = backup, np.inf
        for _ in range(ITERATIONS):
            plan = self._project(self.forecast.cuts, backup, soft=True)
            if plan is None:
                break
            shortfall = self.forecast.check(plan)
            if shortfall == 0:
                return plan, Status.CORRECTED
            if shortfall < least:
                best, least = plan, shortfall
        # The backup is scored last, as a forecast may hold the first plan that it sees to another standard.
        if self._project.allows(backup) and self.forecast.check(backup) <= least:
            best = backup
        self.forecast.check(best)
        if not self._project.allows(best, 1e-6):
            raise ValueError("no action within the limits meets the action constraints")
        return best, Status.FALLBACK if best is backup else Status.RELAXED
