"""`compile_problem`, and the callable that it returns."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from safe_filters.arrays import Ints
from safe_filters.compiled.answer import FAILED, Answer
from safe_filters.compiled.conic import ConicSolver
from safe_filters.compiled.dense import DenseSolver, suits_daqp
from safe_filters.compiled.extraction import extract_program
from safe_filters.compiled.parameters import Parameters


class CompiledProblem:
    """Solves one problem for any values of its Parameters. A call leaves no state behind."""

    def __init__(self, problem: cp.Problem) -> None:
        _check(problem)
        program = extract_program(problem)
        if np.isnan(program.weights).any():
            raise ValueError("a constant in the problem is NaN")
        self._outputs = program.outputs
        self._sign = -1.0 if isinstance(problem.objective, cp.Maximize) else 1.0
        self._parameters = Parameters(problem.parameters(), program)
        self.dense = DenseSolver(program, self._parameters.ranges) if suits_daqp(program) else None
        self._conic = ConicSolver(program)

    def __call__(self, /, **values: ArrayLike) -> Answer:
        """Solve with each Parameter set to the keyword argument of its name."""
        return self.solve(values)

    def solve(self, values: dict[str, Any]) -> Answer:
        """The same, from a dict."""
        theta = self._parameters.flatten(values)
        solution = self.dense(theta) if self.dense else FAILED
        if solution is FAILED:
            self._parameters.check_ranges(theta)
            solution = self._conic(theta)
        status, point, value = solution
        return Answer(status, point, self._sign * value, self._outputs)

    def layout(self, parameters: Sequence[str], variable: str) -> Ints:
        """For kernels that call `solve_qp`: where each Parameter starts in theta, then the Variable's entries."""
        sizes = [math.prod(shape) for shape in self._parameters.shapes.values()]
        starts = dict(zip(self._parameters.shapes, np.cumsum([0, *sizes[:-1]]), strict=True))
        return np.array([*(starts[name] for name in parameters), *self._outputs[variable]], np.int64)


def compile_problem(problem: cp.Problem) -> CompiledProblem:
    """Compile a DPP problem with named Parameters and Variables.

    >>> solve = compile_problem(problem)
    >>> answer = solve(G=G, h=h, u0=u0)
    >>> answer.solved, answer["u"]

    QPs and LPs go to DAQP. Cone programs go to Clarabel, as does any QP that DAQP cannot settle.
    """
    return CompiledProblem(problem)


def _check(problem: cp.Problem) -> None:
    if not isinstance(problem, cp.Problem):
        raise ValueError(f"compile_problem takes a cvxpy Problem, got {type(problem).__name__}")
    if not problem.variables():
        raise ValueError("the problem has no Variables")
    if not problem.is_dcp():
        raise ValueError("the problem is not DPP, as it is not even convex by cvxpy's rules (DCP)")
    if not (problem.is_dpp() or problem.is_dpp(quad_form_dpp="qp")):  # type: ignore[call-arg]
        raise ValueError(
            "the problem is not DPP: Parameters must enter affinely, so give a product or a function of "
            "Parameters a Parameter of its own"
        )
    if problem.is_mixed_integer():
        raise ValueError("integer and boolean Variables are not supported")
    if any(leaf.is_complex() for leaf in (*problem.variables(), *problem.parameters())):
        raise ValueError("complex Variables and Parameters are not supported")
    for kind, leaves in (("Variables", problem.variables()), ("Parameters", problem.parameters())):
        for name, count in Counter(leaf.name() for leaf in leaves).items():
            if count > 1:
                raise ValueError(f"{count} {kind} are named {name!r}; each needs its own name")
