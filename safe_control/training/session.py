"""The training process's side of a run: from an experiment config to a stream of updates."""

import copy
import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import gymnasium as gym
import torch
from threadpoolctl import threadpool_limits

from safe_control import training
from safe_control.config import Config
from safe_control.tasks import Task
from safe_control.training.recorder import Job, Update
from safe_control.training.verdict import judge


class TaskEnv:
    """RLlib takes an env as a name or a class, and names do not reach other processes."""

    def __new__(cls, env_config: dict[str, Task]) -> gym.Env:  # type: ignore[misc]
        return env_config["task"].make()


def algorithm_config(config: Config, task: Task) -> Any:
    """Return the RLlib AlgorithmConfig of an experiment."""
    resources, enforced = config.resources, config.enforced()
    if resources.gpu and not resources.learners and not torch.cuda.is_available():
        raise ValueError("resources.gpu is set, but torch finds no GPU")
    stated = {name: each.model_dump() for name, each in config.stated().items()}
    return (
        getattr(training, training.ALGORITHMS[config.algorithm] + "Config")()
        .environment(TaskEnv, env_config={"task": task})
        .env_runners(num_env_runners=resources.runners)
        .learners(num_learners=resources.learners, num_gpus_per_learner=int(resources.gpu))
        .fault_tolerance(delay_between_env_runner_restarts_s=1.0, env_runner_health_probe_timeout_s=0.2)
        .learning(config.learning)
        .training(
            objective=config.objective,
            constraints={name: each for name, each in stated.items() if name in enforced},
            watched={name: each for name, each in stated.items() if name not in enforced},
            multipliers=config.multipliers.model_dump(),
            total_steps=config.steps,
        )
        .debugging(seed=config.seed, log_sys_usage=False)
    )


def learn(job: Job) -> Iterator[Update]:
    config = job.config
    with ExitStack() as stack:
        # The networks are too small to gain from threads, and one thread makes sums repeatable.
        stack.enter_context(threadpool_limits(1))
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(1)
        for name in ("ray.rllib", "ray.tune", "ray._common.deprecation"):  # RLlib warns about its own calls
            logging.getLogger(name).setLevel(logging.ERROR)
        algorithm = algorithm_config(config, job.task).build_algo()
        stack.callback(algorithm.stop)
        if job.checkpoint:
            algorithm.resume(copy.deepcopy(job.checkpoint))  # arrays that come through Ray are read-only
        elif job.warm_start:
            algorithm.warm_start(job.warm_start)
        saved = time.monotonic()
        started = saved - (job.checkpoint["seconds"] if job.checkpoint else 0.0)
        while algorithm.steps < config.steps:
            algorithm.train()
            now, snapshot = time.monotonic(), None
            if algorithm.steps >= config.steps or now - saved >= config.resources.checkpoint_seconds:
                saved, snapshot = now, (algorithm.policy, algorithm.snapshot() | {"seconds": now - started})
            yield Update(algorithm.row | {"seconds": now - started}, snapshot)
        yield Update(verdict=judge(algorithm.goal, algorithm.fresh_episodes()))
