"""Training from experiment configs: one run, or many at once."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing, nullcontext
from functools import partial
from typing import Any

import gymnasium as gym

from safe_control.config import Config, load_config
from safe_control.files import PathLike
from safe_control.runs import Row, Run
from safe_control.tasks import Task
from safe_control.training import cluster
from safe_control.training.goal import Goal
from safe_control.training.recorder import Recorder

Progress = Callable[[int, Row], None]


def train(
    config: PathLike | Mapping[str, Any] | Config,
    out: PathLike | None = None,
    *,
    overrides: Iterable[str] = (),
    resume: bool = False,
    address: str | None = None,
    start_from: Run | None = None,
    progress: Progress | None = None,
) -> Run:
    """Train one policy into the folder `out`, by default a new one under runs/.

    `resume` goes on from the checkpoint in `out`. `address` names a Ray cluster to train on.
    `start_from` is a run whose policy is the first one. `progress` gets 0 and each iteration's metrics.
    """
    configs = [load_config(config, overrides)]
    return train_many(
        configs, [out], resume=resume, address=address, start_from=start_from, progress=progress
    )[0]


def train_many(
    configs: Sequence[Config],
    folders: Sequence[PathLike | None],
    *,
    resume: bool = False,
    address: str | None = None,
    start_from: Run | None = None,
    progress: Progress | None = None,
) -> list[Run]:
    """Train each config into its folder, on all cores or on a cluster. Only this process writes files.

    `progress` gets a config's index and a row of its metrics. With `resume`, finished runs are left alone.
    """
    for config in {repr(config.changed(seed=0)): config for config in configs}.values():
        check(config)
    with ExitStack() as stack:
        recorders = [
            stack.enter_context(
                closing(Recorder(config, folder, resume, start_from, progress and partial(progress, index)))
            )
            for index, (config, folder) in enumerate(zip(configs, folders, strict=True))
        ]
        if unfinished := [recorder for recorder in recorders if not recorder.run.finished]:
            _finish(unfinished, address)
        return [recorder.run for recorder in recorders]


def _finish(recorders: Sequence[Recorder], address: str | None) -> None:
    from safe_control.training import scheduling

    modules = [module for recorder in recorders for module in recorder.task.modules]
    helpers = max(each.config.resources.runners + each.config.resources.learners for each in recorders)
    if address or len(recorders) > 1:
        with cluster.connected(address, modules, least_cpus=helpers + 1):
            scheduling.run_on_ray(recorders)
    else:
        with cluster.connected(None, modules, helpers) if helpers else nullcontext():
            scheduling.run_here(recorders[0])


def check(config: Config) -> None:
    """Raise now what would stop this config's training later: a missing extra, task, filter or signal."""
    cluster.require_extra()
    goal = Goal(config.objective, config.enforced(), config.stated(), config.learning.discount)
    with Task.of(config).make() as env:
        actions, observations = env.action_space, env.observation_space
        kinds = (gym.spaces.Box,) if config.algorithm == "sac" else (gym.spaces.Box, gym.spaces.Discrete)
        if not isinstance(actions, kinds):
            names = " or ".join(kind.__name__ for kind in kinds)
            raise ValueError(f"{config.algorithm} needs {names} actions, but {config.task} has {actions}")
        if not observations.is_np_flattenable:
            raise ValueError(f"the observations of {config.task} have no fixed size: {observations}")
        if config.algorithm == "sac" and isinstance(actions, gym.spaces.Box) and not actions.is_bounded():
            raise ValueError(f"sac needs bounded actions, but {config.task} has {actions}")
        env.reset(seed=0)
        actions.seed(0)
        _, reward, terminated, truncated, info = env.step(actions.sample())
        goal.read(reward, info, terminated or truncated)
