"""The wrapper that filters a whole vector env."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import gymnasium as gym
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorEnv, VectorWrapper

from safe_filters.arrays import finite
from safe_filters.filter import SafetyFilter
from safe_filters.wrappers import SafetyFilterWrapper

Guard = SafetyFilter | Callable[[gym.Env], SafetyFilter] | None
Wrap = Callable[[gym.Env], gym.Env]

ASYNC_SETTINGS = (
    "shared_memory",
    "copy",
    "context",
    "daemon",
    "worker",
    "observation_mode",
    "autoreset_mode",
)


class VectorSafetyFilterWrapper(VectorWrapper, gym.utils.RecordConstructorArgs):
    """Gives each env of a `SyncVectorEnv` or `AsyncVectorEnv` its own `SafetyFilterWrapper`.

    The filters sit next to the simulations, under the autoreset and any other vector wrapper, so they see
    every reset and have the last word on every action. An `AsyncVectorEnv` is restarted to put them there.

    `guard` is None for each env's own filter, a function from an env to its filter, a filter to copy for
    each env, or a list with one of these for each env. Options are as in `SafetyFilterWrapper`.
    """

    def __init__(self, env: VectorEnv, guard: Guard | Sequence[Guard] = None, **options: Any):
        gym.utils.RecordConstructorArgs.__init__(self, guard=guard, **options, _disable_deepcopy=True)
        base = env.unwrapped
        if not isinstance(base, SyncVectorEnv | AsyncVectorEnv):
            raise ValueError(f"expected a SyncVectorEnv or an AsyncVectorEnv, got {type(base).__name__}")
        VectorWrapper.__init__(self, env)
        guards: list[Any] = list(guard) if isinstance(guard, Sequence) else [guard] * base.num_envs
        if len(guards) != base.num_envs:
            raise ValueError(f"got {len(guards)} filters for {base.num_envs} envs")
        # A filter has a state and may read a simulation, so it can serve only one env, in its own process.
        is_local = isinstance(base, SyncVectorEnv) and isinstance(guard, Sequence)
        wraps: list[Wrap] = []
        for each in guards:
            must_copy = isinstance(each, SafetyFilter) and not (is_local and guards.count(each) == 1)
            wraps.append(functools.partial(_wrap, each.for_new_env if must_copy else each, options))
        if isinstance(base, SyncVectorEnv):
            base.envs = [wrap(single) for wrap, single in zip(wraps, base.envs, strict=True)]
        else:
            self._restart(base, wraps)

    def _restart(self, old: AsyncVectorEnv, wraps: Sequence[Wrap]) -> None:
        makers = [functools.partial(_make, wrap, make) for wrap, make in zip(wraps, old.env_fns, strict=True)]
        new = AsyncVectorEnv(makers, **{name: getattr(old, name) for name in ASYNC_SETTINGS})
        new.spec = old.spec
        innermost: Any = self
        while innermost.env is not old:
            innermost = innermost.env
        innermost.env = new
        old.close()

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        # One bad action must stop the batch before any env has moved.
        finite(actions, "the batch of actions", self.action_space.shape or ())
        return self.env.step(actions)


def _wrap(guard: Guard, options: dict[str, Any], env: gym.Env) -> gym.Env:
    return SafetyFilterWrapper(env, guard, **options)


def _make(wrap: Wrap, make: Callable[[], gym.Env]) -> gym.Env:
    return wrap(make())
