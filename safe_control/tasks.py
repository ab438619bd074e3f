"""From a task's name to its env."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import gymnasium as gym

import safe_envs
from safe_control.settings import FilterSettings


def task_id(task: str) -> str:
    """Return the Gymnasium id of a shipped task's short name, or of an id. Nothing is imported."""
    if task in safe_envs.TASKS:
        return f"SafeControl/{task}-v0"
    if ":" in task or task in gym.registry:
        return task
    raise ValueError(
        f"unknown task {task!r}; choose from {', '.join(safe_envs.TASKS)}, "
        "or give a Gymnasium id such as Pendulum-v1 or my_package:MyTask-v0"
    )


def is_shipped(task: str) -> bool:
    return task_id(task).rpartition(":")[2].startswith("SafeControl/")


def make_env(
    task: str, options: Mapping[str, Any] | None = None, filter: FilterSettings | None = None
) -> gym.Env:
    """Make the task with these keyword arguments, behind its own filter if `filter` is given."""
    try:
        env = gym.make(task_id(task), **{"disable_env_checker": True, **(options or {})})
    except (gym.error.Error, ImportError, TypeError) as error:
        raise ValueError(f"cannot make the task {task!r}: {' '.join(str(error).split())}") from error
    return env if filter is None else add_filter(env, filter)


def add_filter(env: gym.Env, settings: FilterSettings) -> gym.Env:
    """Put an env behind its own filter."""
    from safe_filters import SafetyFilterWrapper

    if not env.has_wrapper_attr("make_filter"):
        raise ValueError(f"{env.unwrapped} has no filter of its own: give it a make_filter() method")
    options = settings.options | ({"kind": settings.kind} if settings.kind else {})
    return SafetyFilterWrapper(
        env,
        partial(_own_filter, options),
        correction_penalty=settings.correction_penalty,
        certified_starts=settings.certified_starts,
    )


def _own_filter(options: dict[str, Any], env: gym.Env) -> Any:
    try:
        return env.get_wrapper_attr("make_filter")(**options)
    except TypeError as error:
        raise ValueError(f"cannot make the filter with {options}: {error}") from error
