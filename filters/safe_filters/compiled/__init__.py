"""Parametrised cvxpy problems, compiled once and then solved at the solver's own speed."""

from safe_filters.compiled.answer import Answer, Outcome
from safe_filters.compiled.problem import CompiledProblem, compile_problem

__all__ = ["Answer", "CompiledProblem", "Outcome", "compile_problem"]
