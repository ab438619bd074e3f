"""A robot's forecast: its constraints, tightened for what is uncertain, and checked on compiled paths."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from safe_filters.arrays import Floats
from safe_filters.cuts import add_cut, clear_cuts, empty_cuts
from safe_filters.model import Constraint, Forecast, Uncertainty
from safe_filters.robot.binding import Binding
from safe_filters.robot.braking import MOST_SAMPLES
from safe_filters.robot.checking import EXTRA, RECOVERY, check_plan, floor
from safe_filters.robot.compiling import direct
from safe_filters.robot.envelope import survey
from safe_filters.robot.stepping import IDEAL_MOTORS
from safe_filters.robot.tables import TORQUE, new_work
from safe_filters.robot.tightening import tighten

if TYPE_CHECKING:
    from safe_filters.robot.robot import Robot

SPARE_CUTS = 16
NUDGE = 1e-6

_check_plan = direct(check_plan)


class RobotForecast(Forecast):
    def __init__(
        self, robot: "Robot", constraints: Sequence[Constraint], horizon: int, uncertainty: Uncertainty
    ):
        self._robot, self._constraints, self._horizon, self._uncertainty = (
            robot,
            constraints,
            horizon,
            uncertainty,
        )
        self._bind()
        capacity = len(self._scene.bounds) + len(robot.low) + SPARE_CUTS + 2 * (horizon - 1)
        self.cuts = empty_cuts(capacity, horizon * len(robot.low))
        self._mass_scales = sorted({1 - uncertainty.mass, 1 + uncertainty.mass})
        # PyBullet's motors ignore effort limits unless told them, so both kinds must be safe.
        if robot.tree.joints["mode"].max() != TORQUE:
            self._mass_scales.insert(0, IDEAL_MOTORS)

    def _bind(self) -> None:
        robot, binding = self._robot, Binding(self._robot, self._constraints)
        self._brakes, self._drift = survey(robot, self._uncertainty)
        self._scene = tighten(robot, binding, self._brakes, self._drift, self._uncertainty.buffer)
        samples = self._horizon * int(robot.tree.engine["substeps"][0]) + MOST_SAMPLES + 1
        self._path = binding.new_path(samples, self._horizon * len(robot.low))
        self._work = new_work(len(robot.tree.joints))
        self._binding, self._names = binding, (*binding.names, "")

    def begin(self, state: Floats) -> None:
        if self._binding.body is not self._robot.body:  # the robot was read anew
            self._bind()
        self._path.states[0] = state
        self._binding.update(self._path)
        clear_cuts(*self.cuts)

    def check(self, plan: Floats) -> float:
        worst, self.margin, plan = 0.0, math.inf, np.ascontiguousarray(plan, np.float64)
        for scale in self._mass_scales:
            shortfall, margin, name, last = _check_plan(
                self._robot.tree,
                self._scene,
                self._brakes,
                self._path,
                self._work,
                self.cuts,
                plan,
                self._horizon,
                scale,
            )
            self._note(margin, name)
            if self._binding.functions:
                shortfall = max(shortfall, self._check_functions(plan, last))
            worst = max(worst, shortfall)
            if worst and scale == IDEAL_MOTORS:
                break
        return worst

    def _note(self, margin: float, name: int) -> None:
        if margin <= self.margin:
            self.margin, self.constraint = margin, self._names[name]

    def _check_functions(self, plan: Floats, last: int) -> float:
        """Check the user's margins at each sample, with gradients by finite differences."""
        states, times, shortfall = self._path.states[: last + 1], self._path.times[: last + 1], 0.0
        progress = (times / times[-1]) ** 2
        for name, margin in self._binding.functions:
            values, buffer = (
                np.array([margin(state.copy()) for state in states]),
                margin.buffer * self._uncertainty.buffer,
            )
            if not np.isfinite(values).all():
                raise ValueError(
                    f"the margin {margin.name!r} gave NaN or infinity near the state {states[0]}"
                )
            self._note(float(values.min()), name)
            for entry, series in enumerate(values.T):
                k = 1 + int(np.argmin(series[1:] - buffer * progress[1:]))
                nudged = [margin(state)[entry] for state in states[k] + NUDGE * np.eye(states.shape[1])]
                slope = (np.array(nudged) - series[k]) / NUDGE
                drift = abs(slope) @ np.concatenate([self._drift * times[k], self._drift])
                climb = RECOVERY if series[0] < 0 else 0.0
                excess = (series[k] - floor(buffer, drift, progress[k], series[0], climb)) / buffer
                shortfall = max(shortfall, -excess)
                spare = excess - EXTRA if excess < 0 else max(excess - EXTRA, 0.0)
                add_cut(self.cuts, slope @ self._path.slopes[k] / buffer, spare, plan)
        return shortfall

    def backup(self, start: Floats | None = None) -> Floats:
        robot, state = self._robot, self._path.states[0].copy()
        actions = [] if start is None else list(start.reshape(-1, len(robot.low)))
        for period in range(self._horizon):
            if period == len(actions):
                actions.append(self._brake(state))
            if period + 1 < self._horizon:
                state = robot.probe.hold(state, actions[period]).states[-1].copy()
        return np.concatenate(actions)

    def _brake(self, state: Floats) -> Floats:
        """Return the action that keeps the stopping point q + tau v still, by Newton's method."""
        robot, count = self._robot, len(state) // 2
        joints = np.array(robot.driven)
        momentum = robot.probe.terms(state[:count]).mass[np.ix_(joints, joints)] @ state[count + joints]
        tau = self._brakes.shortest + float(np.linalg.norm(momentum / self._brakes.spare[joints]))
        action = (robot.low + robot.high) / 2
        for _ in range(3):
            path = robot.probe.hold(state, action, 1.0 if self._mass_scales[0] else IDEAL_MOTORS)
            change, slopes = path.states[-1] - state, path.slopes[-1]
            miss = change[joints] + tau * change[count + joints]
            step = np.linalg.solve(slopes[joints] + tau * slopes[count + joints], miss)
            action = np.clip(action - np.nan_to_num(step), robot.low, robot.high)
        return action
