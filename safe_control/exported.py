"""Run an exported policy with its filter. Neither Ray nor torch is needed."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import gymnasium as gym
import numpy as np
from pydantic import Field, JsonValue

from safe_control.evaluation.agents import Agent, MakeAgent, MixtureAgent
from safe_control.evaluation.onnx_agents import SamplerAgent
from safe_control.evaluation.scenario import Scenario
from safe_control.files import PathLike, read_data
from safe_control.settings import Constraint, FilterSettings, Positive, Settings
from safe_control.tasks import add_filter, make_env

MANIFEST = "export.json"
MAX_MANIFEST_BYTES = 1 << 26
FileName = Annotated[str, Field(pattern=r"^[\w-]+\.onnx$")]


class Member(Settings):
    """One network. Its normaliser and scaling are already inside the models, and stand here for reference."""

    weight: Positive
    model: FileName
    sampler: FileName
    noise: Literal["standard_normal", "gumbel"]
    observation_normaliser: dict[str, JsonValue]
    action_scaling: dict[str, JsonValue]


class Manifest(Settings):
    """The content of export.json. A mixture has several policies, of which each episode draws one."""

    format: Literal[1]
    version: str
    task: str
    task_options: dict[str, JsonValue]
    filter: FilterSettings | None
    constraints: dict[str, Constraint]
    policies: Annotated[list[Member], Field(min_length=1)]

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        data = read_data(folder / MANIFEST, MAX_MANIFEST_BYTES)
        try:
            return cls.parse(data)
        except ValueError as error:
            raise ValueError(f"{folder / MANIFEST}: {error}") from None

    @property
    def scenario(self) -> Scenario:
        return Scenario(self.task, self.task_options, self.filter)

    def agent(self, folder: Path, deterministic: bool) -> MakeAgent:
        members = [
            partial(SamplerAgent, (folder / member.sampler).read_bytes(), member.noise, deterministic)
            for member in self.policies
        ]
        weights = np.array([member.weight for member in self.policies])
        return members[0] if len(members) == 1 else partial(MixtureAgent, members, weights / weights.sum())


class Controller:
    """Maps one observation to one action. Call `reset` before each episode: a mixture then draws a member."""

    def __init__(self, agent: Agent, seed: int | None):
        self._agent, self._rng = agent, np.random.default_rng(seed)
        self.reset()

    def reset(self) -> None:
        self._memory = self._agent.begin(self._rng)

    def __call__(self, observation: Any) -> Any:
        return self._agent.act([observation], [self._memory])[0]


class Deployment(NamedTuple):
    env: gym.Env
    policy: Controller


def load_export(
    folder: PathLike, env: gym.Env | None = None, *, deterministic: bool = False, seed: int | None = None
) -> Deployment:
    """Return the exported task, or your `env`, behind the exported filter, and the policy that acts in it."""
    manifest = Manifest.read(Path(folder))
    make_agent = manifest.agent(Path(folder), deterministic)
    if env is None:
        env = make_env(manifest.task, manifest.task_options)
    if manifest.filter is not None:
        env = add_filter(env, manifest.filter)
    return Deployment(env, Controller(make_agent(env), seed))
