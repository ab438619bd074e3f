"""The RLlib EnvRunner around the sampler."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.env.env_context import EnvContext
from ray.rllib.env.env_runner import EnvRunner
from ray.rllib.utils.debug import update_global_seed_if_necessary

from safe_control.policy import Policy
from safe_control.training.sampler import Episode, Rollout, Sampler


class ArrayRunner(EnvRunner):
    """Gets the policy with each request, so it cannot act on old weights after a restart or a restore."""

    config: Any

    def __init__(self, *, env_creator: Callable[[EnvContext], gym.Env], **kwargs: Any):
        super().__init__(**kwargs)
        self._create = env_creator
        self._envs: list[gym.Env] = []
        self._sampler: Sampler | None = None

    def _first_envs(self, count: int) -> list[gym.Env]:
        """Make envs on demand: beside remote runners, the local one seldom needs any."""
        for index in range(len(self._envs), count):
            self._envs.append(self._create(EnvContext(self.config.env_config, self.worker_index, index)))
        return self._envs[:count]

    def sample(self, policy: Policy, steps: int, since: int) -> tuple[Rollout, list[Episode]]:  # type: ignore[override]
        """Step each env `steps` times. `since`, the steps trained so far, keeps a restart's seeds new."""
        self._sampler = self._sampler or self._start(since)
        return self._sampler.sample(policy, steps)

    def trial(self, policy: Policy, steps: int, since: int) -> list[Episode]:
        """Return whole new episodes. A conditioned policy is tried at its constraint's own limit."""
        self._sampler = None
        return self._start(since, vary_threshold=False).whole_episodes(policy, steps)

    def _start(self, since: int, vary_threshold: bool = True) -> Sampler:
        seeds = np.random.SeedSequence(self.config.seed, spawn_key=(self.worker_index, since))
        # Some envs draw from NumPy's global generator, whatever seed their reset is given.
        update_global_seed_if_necessary(seed=int(seeds.generate_state(1)[0]))
        envs = self._first_envs(self.config.num_envs_per_env_runner)
        return Sampler(envs, self.config.goal(), np.random.default_rng(seeds), vary_threshold)

    @cached_property
    def _spaces(self) -> tuple[gym.Space, gym.Space]:
        env = self._first_envs(1)[0]
        width = gym.spaces.flatdim(env.observation_space) + bool(self.config.goal().conditioned)
        return gym.spaces.Box(-np.inf, np.inf, (width,)), env.action_space

    def get_spaces(self) -> dict[str, tuple[gym.Space, gym.Space]]:
        return {DEFAULT_MODULE_ID: self._spaces}

    def assert_healthy(self) -> None:
        self.get_spaces()

    def get_state(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return {}

    def set_state(self, state: dict[str, Any]) -> None:
        """Nothing here outlives a request but the episodes under way."""

    def stop(self) -> None:
        while self._envs:
            self._envs.pop().close()
