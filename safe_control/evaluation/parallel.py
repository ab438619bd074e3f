"""One way to spread jobs, over this machine's cores or a Ray cluster."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import gymnasium as gym
import joblib

from safe_control import training
from safe_control.config import Config
from safe_control.tasks import Task


def parallel_map(
    function: Callable[[Any], Any],
    jobs: Iterable[Any],
    workers: int | None = None,
    address: str | None = None,
    task: Any = None,
) -> Iterable[Any]:
    """Yield the results in order. With one worker, the jobs run in this process.

    If `task` is an env's name, the workers get its registration, and a cluster gets its module.
    """
    if workers is not None and workers < 1:
        raise ValueError(f"workers must be 1 or more, not {workers}")
    jobs, modules = list(jobs), []
    if isinstance(task, str):
        named = Task.of(Config.parse({"task": task}))
        modules = named.modules
        if named.spec and ":" not in task:
            function = partial(_registered, named.spec, function)
    if address is not None and jobs:
        return training.map_over_ray(function, jobs, address, modules)
    count = max(1, min(workers or joblib.cpu_count(), len(jobs)))
    return joblib.Parallel(count, return_as="generator", batch_size=1)(map(joblib.delayed(function), jobs))


def _registered(spec: Any, function: Callable[[Any], Any], job: Any) -> Any:
    gym.registry.setdefault(spec.id, spec)
    return function(job)
