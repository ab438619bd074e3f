"""From a task's name to its env."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import gymnasium as gym

import safe_envs
from safe_control.settings import FilterSettings

if TYPE_CHECKING:
    from safe_control.config import Config


def short_name(task: str) -> str:
    """Spell a shipped task's name as it is registered. Any other name stays as it is."""
    return next((name for name in safe_envs.TASKS if name.lower() == task.strip().lower()), task)


def task_id(task: str) -> str:
    """Return the Gymnasium id of a shipped task's short name, or of an id. Nothing is imported."""
    if short_name(task) in safe_envs.TASKS:
        return f"SafeControl/{short_name(task)}-v0"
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
    if ":" in task and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # as under `python -m`, the task's module may lie in this folder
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


@dataclass(frozen=True)
class Task:
    """Makes a config's env in any process, also one that has not seen the env's registration."""

    name: str
    options: dict[str, Any]
    filter: FilterSettings | None
    spec: gym.envs.registration.EnvSpec | None

    @classmethod
    def of(cls, config: "Config") -> Self:
        spec = gym.registry.get(task_id(config.task).rpartition(":")[2])
        return cls(config.task, config.task_options, config.filter if config.filtered else None, spec)

    @property
    def modules(self) -> list[str]:
        """The modules that another machine needs in order to make the env."""
        entry = self.spec and self.spec.entry_point
        places = [self.name, entry if isinstance(entry, str) else f"{entry.__module__}:" if entry else ""]
        return [place.partition(":")[0] for place in places if ":" in place]

    def make(self) -> gym.Env:
        if self.spec and ":" not in self.name:
            gym.registry.setdefault(self.spec.id, self.spec)
        return make_env(self.name, self.options, self.filter)


def _own_filter(options: dict[str, Any], env: gym.Env) -> Any:
    try:
        return env.get_wrapper_attr("make_filter")(**options)
    except TypeError as error:
        raise ValueError(f"cannot make the filter with {options}: {error}") from error
