"""The filters' optimisation problems, stated in cvxpy."""

import copy
import functools
from collections.abc import Sequence
from typing import Any

import cvxpy as cp
import numpy as np

from safe_filters.arrays import Floats, Ints
from safe_filters.compiled import compile_problem
from safe_filters.compiled.dense import IN_DOUBT, SOLVED, Workspace, solve_qp
from safe_filters.compiling import direct, entry_point
from safe_filters.constraints import ActionConstraint
from safe_filters.cuts import Cuts
from safe_filters.pickling import WritableArrays

SLACK_WEIGHT = 30.0


def projection_problem(
    low: Floats,
    high: Floats,
    weights: Floats,
    capacity: int,
    action_size: int,
    rules: Sequence[ActionConstraint] = (),
    soft: bool = False,
) -> cp.Problem:
    """State: minimise ||weights * (plan - target)||^2 subject to rows @ plan >= bounds and the limits.

    The soft form gives each row a penalised slack. Limits and the user's rules stay hard.
    """
    plan = cp.Variable(len(low), name="plan")
    target = cp.Parameter(len(low), name="target")
    excess = cp.Parameter((capacity, len(low)), name="rows") @ plan - cp.Parameter(capacity, name="bounds")
    cost = cp.sum_squares(cp.multiply(weights, plan - target))
    if soft:
        slack = cp.Variable(capacity, name="slack")
        excess, cost = excess + slack, cost + SLACK_WEIGHT * cp.sum_squares(slack)
    constraints = [excess >= 0, plan >= low, plan <= high]
    for start in range(0, len(low), action_size):
        for rule in rules:
            constraints += _stated(rule, plan[start : start + action_size])
    return cp.Problem(cp.Minimize(cost), constraints)


def _stated(rule: ActionConstraint, action: cp.Expression) -> list[cp.Constraint]:
    built = rule.build(action)
    constraints = list(built) if isinstance(built, list | tuple) else [built]
    if not all(isinstance(constraint, cp.Constraint) for constraint in constraints):
        raise ValueError(f"the action constraint {rule.name!r} must return cvxpy constraints, got {built!r}")
    if any(constraint.variables() != action.variables() for constraint in constraints):
        raise ValueError(f"the action must be the only Variable in the action constraint {rule.name!r}")
    return constraints


@functools.lru_cache(maxsize=64)
def _shared(table: tuple[tuple[float, ...], ...], capacity: int, action_size: int, soft: bool) -> Any:
    """Compile once for all the envs of a process."""
    low, high, weights = np.array(table)
    return compile_problem(projection_problem(low, high, weights, capacity, action_size, soft=soft))


@direct
@entry_point
def _solve_in_place(
    room: Workspace, layout: Ints, scratch: Floats, rows: Floats, bounds: Floats, target: Floats, plan: Floats
) -> int:
    """Go from the cuts to the plan in one compiled call. `scratch` has the rows theta and point."""
    theta, point, size = scratch[0], scratch[1], len(plan)
    for row in range(len(bounds)):
        theta[layout[1] + row] = bounds[row]
        for column in range(size):
            theta[layout[0] + row * size + column] = rows[row, column]
    for column in range(size):
        theta[layout[2] + column] = target[column]
    verdict = solve_qp(room, theta, point)[0]
    for column in range(size):
        plan[column] = point[layout[3 + column]]
    return verdict


class Projection(WritableArrays):
    """The compiled hard and soft problems of one filter."""

    def __init__(
        self,
        low: Floats,
        high: Floats,
        weights: Floats,
        capacity: int,
        action_size: int,
        rules: Sequence[ActionConstraint],
    ):
        self._low, self._high = low, high
        self._action = cp.Variable(action_size)
        self._rules = [constraint for rule in rules for constraint in _stated(rule, self._action)]
        self.parameters = {p.name(): p for constraint in self._rules for p in constraint.parameters()}
        self._solvers = []
        for soft in (False, True):
            if rules:
                problem = projection_problem(low, high, weights, capacity, action_size, rules, soft)
                if {p.name() for p in problem.parameters()} - {"rows", "bounds", "target", *self.parameters}:
                    raise ValueError("make an action constraint's Parameters outside its function")
                self._solvers.append(compile_problem(problem))
            else:
                table = tuple(low), tuple(high), tuple(weights)
                self._solvers.append(_shared(table, capacity, action_size, soft))
        hard = self._solvers[0]
        self._layout = hard.layout(("rows", "bounds", "target"), "plan")
        self._dense = None if self.parameters else hard.dense
        if self._dense:
            room = self._dense.workspace
            self._scratch = np.ones((2, max(room.ranges.shape[1], len(room.hessian))))

    def __deepcopy__(self, memo: dict[int, Any]) -> "Projection":
        """Share the compiled problems, so that the filters of a vector env keep one copy in the cache."""
        clone = copy.copy(self)
        if self._rules:
            clone.__dict__ = copy.deepcopy(self.__dict__, memo)
        return clone

    def __call__(self, cuts: Cuts, target: Floats, soft: bool = False) -> Floats | None:
        """Return the plan nearest to `target` that meets the cuts and limits, or None if the solver found none.

        The arrays must be contiguous float64, of the sizes that the problem was stated for.
        """
        if self._dense and not soft:
            plan = np.empty(len(target))
            verdict = _solve_in_place(
                self._dense.workspace, self._layout, self._scratch, cuts.rows, cuts.bounds, target, plan
            )
            if verdict != IN_DOUBT:
                return plan if verdict == SOLVED else None
        values = {"rows": cuts.rows, "bounds": cuts.bounds, "target": target}
        for name, parameter in self.parameters.items():
            values[name] = parameter.value
        answer = self._solvers[soft].solve(values)
        return answer["plan"].clip(self._low, self._high) if answer.solved else None

    def allows(self, plan: Floats, tolerance: float = 0.0) -> bool:
        """Whether the plan's first action meets the user's rules."""
        if not self._rules:
            return True
        if unset := [name for name, parameter in self.parameters.items() if parameter.value is None]:
            raise ValueError(f"the action constraint's Parameter {unset[0]!r} has no value")
        self._action.value = plan[: self._action.size]
        return all(np.max(rule.violation()) <= tolerance for rule in self._rules)
