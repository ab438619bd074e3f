"""Agents that other trainers made. Both formats hold pickles, so loading one can run its author's code."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch

from safe_control.evaluation.agents import Agent

LOOKBACK = 64  # steps of history that RLlib's connectors may read


@contextmanager
def seeded_torch(rng: np.random.Generator) -> Iterator[None]:
    """These libraries sample from torch's global generator. Seed it, and put it back afterwards."""
    state = torch.get_rng_state()
    torch.default_generator.manual_seed(int(rng.integers(2**63)))
    try:
        with torch.inference_mode():
            yield
    finally:
        torch.set_rng_state(state)


def read_stable_baselines(path: Path) -> tuple[Any, Any]:
    """Return the policy in a .zip file of any algorithm, and the VecNormalize that it was trained behind."""
    from stable_baselines3.common.save_util import load_from_pkl, load_from_zip_file

    data, parameters, _ = load_from_zip_file(path, device="cpu")
    if not data or "policy_class" not in data:
        raise ValueError(f"{path} is not a Stable-Baselines3 model")
    options = data["policy_kwargs"] | ({"use_sde": True} if data.get("use_sde") else {})
    policy = data["policy_class"](data["observation_space"], data["action_space"], lambda _: 0.0, **options)
    policy.load_state_dict(parameters["policy"])
    if data.get("_last_original_obs") is None:
        return policy, None
    statistics = path.with_name("vecnormalize.pkl")
    if not statistics.is_file():
        raise ValueError(f"{path} was trained behind VecNormalize: save its statistics as {statistics}")
    return policy, load_from_pkl(statistics)


class StableBaselinesAgent(Agent):
    """A Stable-Baselines3 policy."""

    width = 16

    def __init__(self, policy: Any, normaliser: Any, deterministic: bool, env: gym.Env):
        if hasattr(policy, "lstm_actor"):
            raise ValueError("a recurrent Stable-Baselines3 policy needs a function that keeps its state")
        if policy.action_space != env.action_space:
            raise ValueError(f"the policy acts in {policy.action_space}; the env has {env.action_space}")
        self.policy, self.normaliser, self.deterministic = policy, normaliser, deterministic
        self.explores_by_state = getattr(getattr(policy, "actor", policy), "use_sde", False)

    def act(self, observations: Sequence[Any], memories: Sequence[Any]) -> np.ndarray:
        batch: Any
        if isinstance(observations[0], dict):
            batch = {key: np.array([each[key] for each in observations]) for key in observations[0]}
        else:
            batch = np.array(observations)
        if self.normaliser is not None:
            batch = self.normaliser.normalize_obs(batch)
        with seeded_torch(memories[0]):
            if self.explores_by_state:
                self.policy.reset_noise(len(observations))
            return self.policy.predict(batch, deterministic=self.deterministic)[0]


def read_rllib(path: Path) -> tuple[Any, Any, Any]:
    """Return the module of a checkpoint of RLlib's new API stack, and the connectors before and after it."""
    from ray.rllib.connectors.env_to_module import EnvToModulePipeline, MeanStdFilter
    from ray.rllib.connectors.module_to_env import ModuleToEnvPipeline
    from ray.rllib.core.rl_module import RLModule

    path = path.resolve()
    folder = path / "learner_group" / "learner" / "rl_module" / "default_policy"
    if not folder.is_dir():
        raise ValueError(f"{path} is not a single-agent checkpoint of RLlib's new API stack")
    before: Any = EnvToModulePipeline.from_checkpoint(path / "env_runner" / "env_to_module_connector")
    after = ModuleToEnvPipeline.from_checkpoint(path / "env_runner" / "module_to_env_connector")
    for connector in before.connectors:
        if isinstance(connector, MeanStdFilter):
            connector._update_stats = False  # or each episode would change the next one's normaliser
        if getattr(connector, "n_prev_rewards", 0):
            raise ValueError(f"{path} reads past rewards, which an agent is not given in evaluation")
    module: Any = RLModule.from_checkpoint(folder)
    return module.eval(), before, after


@dataclass
class _History:
    rng: np.random.Generator
    episode: Any
    last_step: dict[str, Any] = field(default_factory=dict)


class RLlibAgent(Agent):
    """An RLlib module between its own connectors, so that normalisers and recurrent state act as trained."""

    width = 16

    def __init__(self, module: Any, before: Any, after: Any, deterministic: bool, env: gym.Env):
        self.module, self.before, self.after, self.explore = module, before, after, not deterministic
        self.spaces: Any = {"observation_space": env.observation_space, "action_space": env.action_space}

    def begin(self, rng: np.random.Generator) -> _History:
        from ray.rllib.env.single_agent_episode import SingleAgentEpisode

        return _History(rng, SingleAgentEpisode(**self.spaces))

    def act(self, observations: Sequence[Any], memories: Sequence[_History]) -> list[Any]:
        for memory, observation in zip(memories, observations, strict=True):
            if len(memory.episode) > LOOKBACK:
                memory.episode = memory.episode.cut(LOOKBACK)
            if memory.last_step:
                memory.episode.add_env_step(observation, reward=0.0, **memory.last_step)
            else:
                memory.episode.add_env_reset(observation)
        episodes = [memory.episode for memory in memories]
        shared = {"rl_module": self.module, "episodes": episodes, "explore": self.explore, "shared_data": {}}
        forward = self.module.forward_exploration if self.explore else self.module.forward_inference
        with seeded_torch(memories[0].rng):
            outputs = self.after(batch=forward(self.before(batch={}, **shared)), **shared)
        actions = outputs.pop("actions")
        for_env = outputs.pop("actions_for_env", actions)
        for row, memory in enumerate(memories):
            extras = {key: values[row] for key, values in outputs.items()}
            memory.last_step = {"action": actions[row], "extra_model_outputs": extras}
        return list(for_env)
