"""Runs jobs in this process or as Ray tasks, and passes their updates to the recorders."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from safe_control.training.recorder import Job, Recorder, Update

ATTEMPTS = 5  # for each run whose process or node is lost


def _updates(job: Job) -> Iterator[Update]:
    from safe_control.training.session import learn  # a caller that only schedules needs no torch

    yield from learn(job)


def run_here(recorder: Recorder) -> None:
    with closing(_updates(recorder.job())) as updates:  # type: ignore[type-var]
        for update in updates:
            recorder.record(update)


def run_on_ray(recorders: Sequence[Recorder]) -> None:
    """Start each run once the cluster has room for all of its processes. A lost one starts from its checkpoint."""
    # A filter slows each step, and the slowest runs should not be the last to start.
    waiting = sorted(recorders, key=lambda each: (-each.config.steps, not each.config.filtered))
    running: dict[Any, Recorder] = {}
    losses: Counter[Recorder] = Counter()
    task = ray.remote(max_retries=0)(_updates)
    try:
        while waiting or running:
            while waiting and _has_room(waiting[0], list(running.values())):
                recorder = waiting.pop(0)
                resources = recorder.config.resources
                # With runners of its own a run mostly waits, and must not hold the core that they need.
                options = {
                    "num_cpus": 0 if resources.runners else 1,
                    "num_gpus": resources.gpu > resources.learners,
                }
                running[
                    task.options(**{key: int(n) for key, n in options.items()}).remote(recorder.job())
                ] = recorder
            ready: list[Any] = ray.wait(list(running), timeout=1.0)[0]
            for stream in ready:
                try:
                    update: Any = ray.get(next(stream))
                    running[stream].record(update)
                except StopIteration:
                    del running[stream]
                except RayError as error:
                    recorder = running.pop(stream)
                    cause = error.cause if isinstance(error, RayTaskError) else error
                    losses[recorder] += 1
                    if not isinstance(cause, RayError) or losses[recorder] == ATTEMPTS:
                        raise cause from error
                    if not recorder.run.finished:
                        waiting.insert(0, recorder)
    finally:
        for stream in running:
            ray.cancel(stream, force=True)


def _has_room(recorder: Recorder, running: Sequence[Recorder]) -> bool:
    """Runs that each hold a part of what they need would wait for one another for ever."""
    resources = [each.config.resources for each in (recorder, *running)]
    if not any(each.runners or each.learners or each.gpu for each in resources):
        return True  # Ray queues these itself, and an autoscaler sees the demand
    total = ray.cluster_resources()
    cpus = sum(max(each.runners, 1) + (0 if each.gpu else each.learners) for each in resources)
    gpus = sum(each.gpu * max(each.learners, 1) for each in resources)
    fits = cpus <= total.get("CPU", 0) and gpus <= total.get("GPU", 0)
    if not fits and not running:
        raise ValueError(
            f"a run needs {cpus} CPUs and {gpus} GPUs, "
            f"but Ray has {total.get('CPU', 0):g} and {total.get('GPU', 0):g}: lower its resources"
        )
    return fits
