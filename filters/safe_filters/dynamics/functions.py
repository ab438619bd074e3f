"""Brings users' functions into the one form each that the rollouts call. Jitted functions stay jitted."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import float64, njit, typeof
from numba.extending import is_jitted

from safe_filters.arrays import Floats, finite

Function = Callable[..., Any]


class Law(NamedTuple):
    """A function of the state, with the vector that is its second argument."""

    parameters: Floats
    function: Function


class _Plain:
    """A closure that pickles whenever what it was made from does."""

    def __init__(self, make: Function, *arguments: Any):
        self._recipe, self._call = (make, *arguments), make(*arguments)

    def __call__(self, *arguments: Any) -> Any:
        return self._call(*arguments)

    def __reduce__(self) -> tuple:
        return _Plain, self._recipe


@functools.cache
def _jitted(make: Function, *arguments: Any) -> Function:
    return njit(make(*arguments))


def adapt(make: Function, *arguments: Any) -> Function:
    """Return the closure `make(*arguments)`: jitted, once in a process, if the functions among them are."""
    return (_jitted if all(map(is_jitted, filter(callable, arguments))) else _Plain)(make, *arguments)


def optional_arguments(function: Function) -> tuple[str, ...]:
    """Return which of "push" and "mass_scale" the user's dynamics take."""
    try:
        signature = inspect.signature(function)
        names = tuple(name for name in signature.parameters if name in ("push", "mass_scale"))
        signature.bind("state", "action", **dict.fromkeys(names))
    except TypeError as error:
        raise ValueError(f"the dynamics must be a function of the state and the action: {error}") from error
    return names


def standard_step(function: Function, *sample: Any) -> Function:
    """Return `function` as step(state, action, push, mass_scale) -> float64 vector, given such arguments."""
    names = optional_arguments(function)
    is_standard = tuple(inspect.signature(function).parameters)[2:] == ("push", "mass_scale")
    if is_jitted(function) and is_standard and typeof(function(*sample)) == float64[::1]:
        return function
    return adapt(_step, function, "push" in names, "mass_scale" in names)


def _step(function: Function, pushed: bool, scaled: bool) -> Function:
    # Plain functions may return a view of a simulator's memory.
    vector: Function = np.asarray if is_jitted(function) else np.array

    def step(state: Floats, action: Floats, push: Floats, mass_scale: float) -> Floats:
        if pushed:
            if scaled:
                return vector(function(state, action, push=push, mass_scale=mass_scale), np.float64)
            return vector(function(state, action, push=push), np.float64)
        if scaled:
            return vector(function(state, action, mass_scale=mass_scale), np.float64)
        return vector(function(state, action), np.float64)

    return step


def runge_kutta(derivative: Function, duration: float) -> Function:
    """Return the fourth-order step over `duration` of a derivative in the standard form."""

    def step(state: Floats, action: Floats, push: Floats, mass_scale: float) -> Floats:
        first = derivative(state, action, push, mass_scale)
        second = derivative(state + duration / 2 * first, action, push, mass_scale)
        third = derivative(state + duration / 2 * second, action, push, mass_scale)
        fourth = derivative(state + duration * third, action, push, mass_scale)
        return state + duration / 6 * (first + 2 * second + 2 * third + fourth)

    return step


def standard_law(function: Function, parameters: Floats | None, state: Floats) -> Law:
    """Return `function` as a law that gives a float64 vector. `state` is any valid state."""
    if parameters is None:
        return Law(np.zeros(0), adapt(_law, function, False))
    vector = finite(parameters, "the backup's parameters", (np.size(parameters),))
    is_standard = is_jitted(function) and typeof(function(state.copy(), vector)) == float64[::1]
    return Law(vector, function if is_standard else adapt(_law, function, True))


def _law(function: Function, is_parametric: bool) -> Function:
    def law(state: Floats, parameters: Floats) -> Floats:
        return np.asarray(function(state, parameters) if is_parametric else function(state), np.float64)

    return law
