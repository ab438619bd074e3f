"""One way to spread jobs, over this machine's cores or a Ray cluster."""

from collections.abc import Callable, Iterable
from typing import Any

import joblib


def parallel_map(
    function: Callable[[Any], Any],
    jobs: Iterable[Any],
    workers: int | None = None,
    address: str | None = None,
) -> Iterable[Any]:
    """Yield the results in order. With one worker, the jobs run in this process."""
    if workers is not None and workers < 1:
        raise ValueError(f"workers must be 1 or more, not {workers}")
    jobs = list(jobs)
    if address is not None:
        from safe_control.training import map_over_ray

        return map_over_ray(function, jobs, address)
    count = max(1, min(workers or joblib.cpu_count(), len(jobs)))
    return joblib.Parallel(count, return_as="generator", batch_size=1)(map(joblib.delayed(function), jobs))
