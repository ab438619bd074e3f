"""Gymnasium wrappers that filter actions and add costs."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from safe_filters.arrays import Floats, positive
from safe_filters.costs import CostLedger, safety_cost
from safe_filters.filter import FilterResult, SafetyFilter
from safe_filters.model import Constraint, Model
from safe_filters.violations import margin_costs

Step = tuple[Any, Any, bool, bool, dict[str, Any]]
CostFunction = Callable[[Any, Any, Any, dict[str, Any]], Mapping[str, float] | float]

START_ATTEMPTS = 100


def own_filter(env: gym.Env, **options: Any) -> SafetyFilter:
    """Return the filter that the env makes for itself."""
    if not env.has_wrapper_attr("make_filter"):
        raise ValueError(f"{env.unwrapped} has no filter of its own (no make_filter method): pass a filter")
    return env.get_wrapper_attr("make_filter")(**options)


def fit_to_space(guard: SafetyFilter, space: gym.Space) -> None:
    """Keep the filter from counting on actions that the env would clip."""
    if not isinstance(guard, SafetyFilter):
        raise ValueError(f"expected a filter, or a function that makes one from the env, got {guard!r}")
    if not isinstance(space, gym.spaces.Box) or space.shape != guard.low.shape:
        raise ValueError(f"the filter needs a Box of actions of shape {guard.low.shape}; the env has {space}")
    rounding = 1e-6 * (guard.high - guard.low)
    if (space.low > guard.low + rounding).any() or (space.high < guard.high - rounding).any():
        guard.narrow(np.maximum(guard.low, space.low), np.minimum(guard.high, space.high))


def correction_size(result: FilterResult, low: Floats, high: Floats) -> float:
    """Return the squared correction in half-ranges of the action, leaving out what clipping alone does."""
    change = 2 * (result.action - np.minimum(np.maximum(result.proposed, low), high)) / (high - low)
    return float(change @ change)


class SafetyFilterWrapper(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Passes each action through a filter, and reports what happened in `info["filter"]`.

    `guard` is a filter, a function that makes one from the env, or None for the env's own.
    `correction_penalty` times the squared correction, in half-ranges of the action, is taken from the reward.
    With `certified_starts`, `reset` draws again until the filter has a safe action.
    """

    def __init__(
        self,
        env: gym.Env,
        guard: SafetyFilter | Callable[[gym.Env], SafetyFilter] | None = None,
        *,
        correction_penalty: float = 0.0,
        certified_starts: bool = False,
    ):
        # A filter reads one simulation, so an env rebuilt from the spec must not get this one.
        gym.utils.RecordConstructorArgs.__init__(
            self,
            guard=guard.for_new_env if isinstance(guard, SafetyFilter) else guard,
            correction_penalty=correction_penalty,
            certified_starts=certified_starts,
            _disable_deepcopy=True,
        )
        gym.Wrapper.__init__(self, env)
        self.correction_penalty = positive(correction_penalty, "correction_penalty", or_zero=True)
        self.certified_starts = certified_starts
        self._adopt(guard)

    def _adopt(self, guard: SafetyFilter | Callable[[gym.Env], SafetyFilter] | None) -> None:
        self.guard = guard if isinstance(guard, SafetyFilter) else (guard or own_filter)(self.env)
        fit_to_space(self.guard, self.env.action_space)

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        """A copied env has a simulation of its own, which the copied filter would not read."""
        self.__dict__.update(attributes)
        self._adopt(self._saved_kwargs["guard"])

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict]:
        for attempt in range(START_ATTEMPTS):
            observation, info = self.env.reset(seed=None if attempt else seed, options=options)
            self._begin(observation, info)
            if not self.certified_starts:
                return observation, info
            if self.guard.can_certify():
                self._begin(observation, info)
                return observation, info
        raise ValueError(f"the filter could certify none of {START_ATTEMPTS} starts that the env drew")

    def _begin(self, observation: Any, info: dict[str, Any]) -> None:
        self.guard.reset()
        self.guard.observe(observation, info)

    def step(self, action: Any) -> Step:
        result = self.guard(action)
        # The env gets a copy, as it may change its action in place.
        observation, reward, terminated, truncated, info = self.env.step(result.action.copy())
        self.guard.observe(observation, info)
        if self.correction_penalty and result.correction:
            size = correction_size(result, self.guard.low, self.guard.high)
            reward = float(reward) - self.correction_penalty * size
        return observation, reward, terminated, truncated, {**info, "filter": result.as_info()}


class CostWrapper(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Adds named costs and their episode totals to any env's `info`, beside those that it has.

    `costs` is one of:
    - a function `(observation, action, next_observation, info)` that gives `{name: cost}` or one number;
    - constraints, measured after each step on `model`: a model, or a function that makes one from the env.
    """

    def __init__(
        self,
        env: gym.Env,
        costs: CostFunction | Sequence[Constraint],
        model: Model | Callable[[gym.Env], Model] | None = None,
    ):
        recorded = model.for_new_env if isinstance(model, Model) else model
        gym.utils.RecordConstructorArgs.__init__(self, costs=costs, model=recorded, _disable_deepcopy=True)
        gym.Wrapper.__init__(self, env)
        self._ledger = CostLedger()
        self._observation: Any = None
        self._function = costs if callable(costs) else None
        if not callable(costs):
            if model is None:
                raise ValueError("costs from constraints need the model to measure them on: pass model=robot")
            self._adopt(model, costs)

    def _adopt(self, model: Model | Callable[[gym.Env], Model], constraints: Sequence[Constraint]) -> None:
        self._model = model if isinstance(model, Model) else model(self.env)
        self._gauge = self._model.gauge(constraints)

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        self.__dict__.update(attributes)
        if self._function is None:
            self._adopt(self._saved_kwargs["model"], self._saved_kwargs["costs"])

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict]:
        self._observation, info = self.env.reset(seed=seed, options=options)
        self._ledger.reset()
        if self._function is None:
            self._model.reset()
            info = dict(info)
            self._measure(np.zeros(self._model.low.shape), self._observation, info)
        return self._observation, info

    def step(self, action: Any) -> Step:
        observation, reward, terminated, truncated, given = self.env.step(action)
        info, inherited = dict(given), given.get("costs", {})
        if self._function is None:
            costs = self._measure(action, observation, info)
        else:
            costs = _checked(self._function(self._observation, action, observation, given))
        if repeated := costs.keys() & inherited.keys():
            raise ValueError(f"the env already gives a cost named {repeated.pop()!r}: choose another name")
        info["costs"] = {**inherited, **costs}
        info["cost"] = float(given.get("cost", safety_cost(inherited))) + safety_cost(costs)
        self._ledger.record(info, terminated or truncated)
        self._observation = observation
        return observation, reward, terminated, truncated, info

    def _measure(self, action: Any, observation: Any, info: dict[str, Any]) -> dict[str, float]:
        self._model.observe(observation)
        margins = self._gauge(self._model.read_state()[None], np.asarray(action, dtype=np.float64)[None])
        measured = margin_costs(self._gauge.names, margins)
        info["margins"] = {**info.get("margins", {}), **measured["margins"]}
        info["violating_steps"] = max(info.get("violating_steps", 0), measured["violating_steps"])
        return measured["costs"]


def _checked(given: Mapping[str, float] | float) -> dict[str, float]:
    named = given if isinstance(given, Mapping) else {"violation": given}
    costs = {name: float(value) for name, value in named.items()}
    if "cost" in costs:
        raise ValueError('"cost" is the total: give the cost function\'s entry another name')
    if not all(map(math.isfinite, costs.values())):
        raise ValueError(f"the cost function gave NaN or infinity: {costs}")
    return costs
