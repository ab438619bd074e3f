"""A robot's forecast: its constraints, tightened for what is uncertain, and checked on compiled paths."""

import copy
import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from safe_filters.arrays import FLOAT64, Floats
from safe_filters.compiling import direct
from safe_filters.cuts import add_cut, clear_cuts, empty_cuts
from safe_filters.model import Constraint, Forecast, Uncertainty
from safe_filters.robot.backup import complete_plan
from safe_filters.robot.binding import Binding
from safe_filters.robot.braking import MOST_SAMPLES, Brakes
from safe_filters.robot.checking import check_plan
from safe_filters.robot.envelope import survey
from safe_filters.robot.floors import RECOVERY, allowed, exposure, floor
from safe_filters.robot.spread import MassSpread, OrderSpread
from safe_filters.robot.tables import TORQUE, Tree, new_path, new_work
from safe_filters.robot.tightening import tighten
from safe_filters.robot.trials import best_by_trials

if TYPE_CHECKING:
    from safe_filters.robot.robot import Robot

SPARE_CUTS = 16
NUDGE = 1e-6
HARDER_STOPS = (0.5, 0.25, 0.12, 0.05)  # shares of the usual braking time

_check_plan, _complete_plan = direct(check_plan), direct(complete_plan)


class RobotForecast(Forecast):
    def __init__(
        self, robot: "Robot", constraints: Sequence[Constraint], horizon: int, uncertainty: Uncertainty
    ):
        self._robot, self._constraints = robot, constraints
        self._horizon, self._uncertainty = horizon, uncertainty
        self._motors = bool(robot.tree.joints["mode"].max() != TORQUE)
        self._bind()
        held = int(np.isfinite(self._brakes.holding).sum())
        capacity = 2 * len(self._scene.bounds) + held + SPARE_CUTS + 2 * (horizon - 1)
        self.cuts = empty_cuts(capacity, horizon * len(robot.low))

    def _bind(self) -> None:
        robot, binding = self._robot, Binding(self._robot, self._constraints)
        self._brakes, drift, pushes = survey(robot, self._uncertainty)
        self._scene = tighten(robot, binding, self._brakes, drift, self._uncertainty)
        substeps, plan_size = int(robot.tree.engine["substeps"][0]), self._horizon * len(robot.low)
        self._path = binding.new_path(self._horizon * substeps + MOST_SAMPLES + 1, plan_size)
        self._path.errors[: substeps + 1] = self._errors = np.linspace(0, drift, substeps + 1)
        mass_error, self._masses = self._uncertainty.mass, None
        if mass_error or (self._motors and pushes.any()):
            self._masses = MassSpread(robot.tree, mass_error, pushes, plan_size)
        self._orders = OrderSpread(robot.tree, plan_size) if self._motors else None
        self._period = new_path(substeps + 1, len(robot.tree.joints), len(robot.low))
        self._work = new_work(len(robot.tree.joints))
        self._unlimited = None
        if self._motors and not robot.effort_is_known:
            # PyBullet's motors ignore the URDF's effort limits unless they are passed, so both must be safe.
            self._unlimited = robot.tree._replace(joints=robot.tree.joints.copy())
            self._unlimited.joints["effort"] = np.inf
            # They keep their speeds even if a held joint slips.
            self._unheeding = self._brakes._replace(holding=np.full_like(self._brakes.holding, np.inf))
        self._binding, self._names = binding, (*binding.names, "")

    def __deepcopy__(self, memo: dict[int, Any]) -> "RobotForecast":
        """Share the hulls, so that the filters of a vector env do not push each other out of the cache."""
        memo.update(
            {id(table): table for table in (self._scene.vertices, self._scene.edges, self._scene.pairs)}
        )
        clone = memo[id(self)] = copy.copy(self)
        clone.__dict__ = copy.deepcopy(self.__dict__, memo)
        return clone

    def begin(self, state: Floats) -> None:
        if self._binding.probe is not self._robot.probe:  # the robot was read anew
            self._bind()
        self._path.states[0] = state
        if self._unlimited:
            self._unlimited.joints["visited"] = self._robot.tree.joints["visited"]
        if self._orders and not self._robot.order_is_confirmed:
            self._robot.order_is_confirmed = self._orders.confirms(state)
        self._binding.update(self._path)
        clear_cuts(self.cuts)

    def check(self, plan: Floats) -> float:
        self.margin, plan, tree = math.inf, np.ascontiguousarray(plan, FLOAT64), self._robot.tree
        if not (self._motors or self._masses):
            return self._check(tree, plan)
        self._path.errors[: len(self._errors)], self._path.error_slopes[:] = self._errors, 0.0
        # Ideal motors are cheap to check, and unlike saturated ones they tell the QP which way to go.
        if self._motors and (shortfall := self._check(tree, plan, ideal=True)):
            return shortfall
        if self._orders and not self._robot.order_is_confirmed:
            self._orders.add_to(self._path, plan, tree.joints["visited"])
        unlimited = self._check(self._unlimited, plan) if self._unlimited else 0.0
        if self._masses:
            self._masses.add_to(self._path, plan, tree.joints["visited"])
        return max(unlimited, self._check(tree, plan))

    def _check(self, tree: Tree, plan: Floats, ideal: bool = False) -> float:
        brakes = self._unheeding if tree is self._unlimited else self._brakes
        shortfall, margin, name, last = _check_plan(
            tree, self._scene, brakes, self._path, self._work, self.cuts, plan, self._horizon, ideal
        )
        self._note(margin, name)
        return max(shortfall, self._check_functions(plan, last)) if self._binding.functions else shortfall

    def _note(self, margin: float, name: int) -> None:
        if margin <= self.margin:
            self.margin, self.constraint = margin, self._names[name]

    def _check_functions(self, plan: Floats, last: int) -> float:
        """Check the user's margins at each sample, with gradients by finite differences."""
        states, times, shortfall = self._path.states[: last + 1], self._path.times[: last + 1], 0.0
        progress, drift = (times / times[-1]) ** 2, self._path.errors[len(self._errors) - 1]
        for name, margin in self._binding.functions:
            values = np.array([margin(state.copy()) for state in states])
            buffer = margin.buffer * self._uncertainty.buffer
            if not np.isfinite(values).all():
                raise ValueError(
                    f"the margin {margin.name!r} gave NaN or infinity near the state {states[0]}"
                )
            self._note(float(values.min()), name)
            for entry, series in enumerate(values.T):
                k = 1 + int(np.argmin(series[1:] - buffer * progress[1:]))
                nudged = [margin(state)[entry] for state in states[k] + NUDGE * np.eye(states.shape[1])]
                slope = (np.array(nudged) - series[k]) / NUDGE
                error = abs(slope) @ np.append(exposure(self._robot.tree, times[k]) * drift, drift)
                climb = RECOVERY if series[0] < 0 else 0.0
                excess = (series[k] - error - floor(buffer, progress[k], series[0], climb)) / buffer
                shortfall = max(shortfall, -excess)
                add_cut(self.cuts, slope @ self._path.slopes[k] / buffer, allowed(excess, 1.0), plan)
        return shortfall

    def backup(self, start: Floats | None = None) -> Floats:
        return self._brake(self._brakes, start)

    def other_backups(self) -> Iterator[Floats]:
        """Harder stops, in which a position servo jumps less; then the best plan that trials find near them."""
        brakes, stops = self._brakes, [self.backup()]
        for share in HARDER_STOPS:
            stops.append(
                self._brake(brakes._replace(spare=brakes.spare / share, shortest=brakes.shortest * share))
            )
            yield stops[-1]
        if self._motors:  # where their solver saturates or stops early, the slopes mislead
            limits = (np.tile(end, self._horizon) for end in (self._robot.low, self._robot.high))
            yield best_by_trials(self.check, stops, *limits)

    def _brake(self, brakes: Brakes, start: Floats | None = None) -> Floats:
        robot, width, given = self._robot, len(self._robot.low), 0 if start is None else len(start)
        plan, limits = np.empty((self._horizon, width)), np.array([robot.low, robot.high], np.float64)
        plan.ravel()[:given] = start
        self._period.states[0], self._period.poses[:, 0] = self._path.states[0], self._path.poses[0, 0]
        scratch = self._period, self._work, np.empty((width, width + 1))
        _complete_plan(robot.tree, brakes, *scratch, limits, plan, given // width, self._motors)
        return plan.ravel()
