"""The RLlib Algorithm that all the variants share: sample, move the multipliers once, learn."""

import math
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any
from unittest.mock import patch

import numpy as np
import ray
from ray.rllib.algorithms.algorithm import Algorithm
from ray.rllib.core import COMPONENT_LEARNER_GROUP, DEFAULT_MODULE_ID
from ray.rllib.utils import metrics as keys

from safe_control.policy import Policy
from safe_control.runs import Row
from safe_control.settings import MultiplierSettings
from safe_control.training.budgets import Budgets
from safe_control.training.cluster import own_address_is_loopback
from safe_control.training.sampler import Episode, Rollout

MEANS = ("return", "length", "success_rate", "violation_rate", "energy", "cost")
CHECKING_SHARE = 0.05


class ConstrainedAlgorithm(Algorithm):
    """`train()` returns RLlib's result, with this iteration's row of metrics under "safe_control"."""

    config_class: Any
    has_multipliers = True
    config: Any
    env_runner_group: Any
    learner_group: Any
    metrics: Any
    _logdir: Any

    @classmethod
    def get_default_config(cls) -> Any:
        return cls.config_class()

    def __init__(self, config: Any = None, *args: Any, **kwargs: Any):
        remote = config is not None and (config.get("num_env_runners") or config.get("num_learners"))
        with ExitStack() as stack:
            if not (remote or ray.is_initialized()):
                # RLlib stores the config for remote runners even when there are none, which would start Ray.
                stack.enter_context(patch.object(ray, "put"))
                stack.enter_context(own_address_is_loopback())
            super().__init__(config, *args, **kwargs)

    def _setup_logdir(self) -> None:
        if self._storage:
            super()._setup_logdir()
        else:  # outside Tune, RLlib would leave an empty folder in ~/ray_results for every run
            self._logdir = tempfile.gettempdir()

    def setup(self, config: Any) -> None:
        super().setup(config)
        self.goal = self.config.goal()
        settings = MultiplierSettings.parse(self.config.multipliers)
        self.budgets = Budgets(self.goal, settings, self.config.total_steps)
        self.steps = 0
        self.row: Row = {}
        self._policy: Policy | None = None

    def on_learners(self, function: Callable[[Any], Any]) -> list[Any]:
        return [result.get() for result in _raising(self.learner_group.foreach_learner(function))]

    @property
    def policy(self) -> Policy:
        """The present policy, in NumPy."""
        return self._policy or self.on_learners(lambda learner: learner.net.policy())[0]

    def get_module(self, module_id: str = DEFAULT_MODULE_ID) -> Any:
        return self.on_learners(lambda learner: learner.module[module_id])[0]

    def _on_runners(self, function: Callable[[Any], Any]) -> list[Any]:
        """Ask the remote runners that are alive, or the local one while none is."""
        runners = self.env_runner_group
        return runners.foreach_env_runner(function, local_env_runner=False) or [
            function(runners.local_env_runner)
        ]

    def _for_each_env(self, steps: float) -> int:
        runners = max(self.env_runner_group.num_healthy_remote_workers(), 1)
        return math.ceil(steps / (runners * self.config.num_envs_per_env_runner))

    def sample(self, steps: int) -> tuple[Rollout, list[Episode]]:
        """Take about this many steps."""
        policy, each, since = self.policy, self._for_each_env(steps), self.steps
        rollouts, episodes = zip(
            *self._on_runners(lambda runner: runner.sample(policy, each, since)), strict=True
        )
        return Rollout.join(rollouts), [episode for part in episodes for episode in part]

    def fresh_episodes(self) -> list[Episode]:
        """Try the present policy on new episodes, for about a twentieth of the steps trained."""
        if not self.goal.measured:
            return []
        policy, since = self.policy, self.steps
        each = self._for_each_env(self.steps * CHECKING_SHARE)
        parts = self._on_runners(lambda runner: runner.trial(policy, each, since))
        return [episode for part in parts for episode in part]

    def training_step(self) -> None:
        rollout, episodes = self.sample(self.config.total_train_batch_size)
        self.budgets.update(episodes)
        multipliers, progress = self.budgets.multipliers, self.steps / self.config.total_steps
        if self.goal.needs_guidance:
            # An agent that saves energy from the start stops moving before it has found out how to succeed.
            multipliers = multipliers._replace(values=multipliers.values / min(0.05 + 2 * progress, 1.0))
        seed = int(np.random.SeedSequence(self.config.seed, spawn_key=(self.steps,)).generate_state(1)[0])
        self._policy = self.on_learners(lambda learner: learner.learn(rollout, multipliers, progress, seed))[
            0
        ]
        self.steps += rollout.ends.size
        self.row = self._describe(rollout, episodes)
        log, section = self.metrics.log_value, keys.ENV_RUNNER_RESULTS
        log((section, keys.NUM_ENV_STEPS_SAMPLED_LIFETIME), rollout.ends.size, reduce="lifetime_sum")
        for key, name in ((keys.EPISODE_RETURN_MEAN, "return"), (keys.EPISODE_LEN_MEAN, "length")):
            if episodes:
                log((section, key), self.row[name], reduce="mean", window=1)

    def _describe(self, rollout: Rollout, episodes: Sequence[Episode]) -> Row:
        row = {
            "iteration": self.iteration + 1,
            "steps": self.steps,
            "episodes": len(episodes),
            "violating_steps": float(rollout.violating.sum()),
            "intervention_rate": float(rollout.intervened.mean()),
        }
        for key in (*MEANS, *(f"constraints.{name}" for name in self.goal.measured)):
            row[key] = sum(episode[key] for episode in episodes) / len(episodes) if episodes else math.nan
        means = self.budgets.multipliers.values.mean(axis=0).tolist()
        if self.has_multipliers:
            row |= {f"multipliers.{name}": mean for name, mean in zip(self.goal.enforced, means, strict=True)}
        return {key: None if math.isnan(value) else value for key, value in row.items()}

    def step(self) -> dict[str, Any]:
        result = super().step()
        return result | {"safe_control": {key: math.nan if x is None else x for key, x in self.row.items()}}

    def get_state(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return super().get_state(*args, **kwargs) | {"budgets": self.budgets.get_state(), "steps": self.steps}

    def set_state(self, state: dict[str, Any]) -> None:
        super().set_state(state)
        self._policy = None
        if "budgets" in state:
            self.budgets.set_state(state["budgets"])
            self.steps = state["steps"]

    def snapshot(self) -> dict[str, Any]:
        """The state of training as plain data and arrays, which need no pickle."""
        learner = self.on_learners(lambda learner: learner.snapshot())[0]
        return learner | {
            "budgets": self.budgets.get_state(),
            "steps": self.steps,
            "iteration": self.iteration,
        }

    def resume(self, snapshot: dict[str, Any]) -> None:
        self.on_learners(lambda learner: learner.resume(snapshot))
        self.set_state(snapshot | {"training_iteration": snapshot["iteration"]})

    def warm_start(self, snapshot: dict[str, Any]) -> None:
        """Take another run's actor. Its critics and multipliers served another goal."""
        self.on_learners(lambda learner: learner.net.adopt_actor(snapshot["module"]))
        self._policy = None

    def get_checkpointable_components(self) -> list[tuple[str, Any]]:
        return [(COMPONENT_LEARNER_GROUP, self.learner_group)]


def _raising(results: Any) -> Any:
    for result in results:
        if not result.ok:
            raise result.get()
        yield result
