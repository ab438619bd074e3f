"""From whatever a user has trained to something that the runner can run."""

import os
import pkgutil
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from safe_control.config import Config
from safe_control.evaluation.agents import FunctionAgent, MakeAgent, MixtureAgent, PolicyAgent, RandomAgent
from safe_control.evaluation.onnx_agents import OnnxAgent
from safe_control.evaluation.runner import Trial
from safe_control.evaluation.scenario import Scenario, Stress, Task
from safe_control.exported import MANIFEST, Manifest
from safe_control.extras import optional
from safe_control.mixture import Mixture
from safe_control.policy import Policy
from safe_control.runs import Run
from safe_control.settings import Constraint, FilterSettings

FORMATS = (
    "a run, a mixture, an export, an RLlib checkpoint, a Stable-Baselines3 .zip, "
    "an .onnx model, module:function or random"
)


@dataclass(frozen=True)
class Subject:
    """An agent, with the scenario and budgets that it was trained for, where those are known."""

    make_agent: MakeAgent
    source: Any = None
    scenario: Scenario | None = None
    budgets: Mapping[str, Constraint] = field(default_factory=dict)
    own_filter: FilterSettings = field(default_factory=FilterSettings)
    envs: int | None = None  # how many copies of its task it trained on at once

    def trained_as(self, config: Config) -> "Subject":
        settings = FilterSettings(kind=config.filter.kind, options=config.filter.options)
        # Training's correction penalty and choice of starts are left out, so that the modes compare.
        scenario = Scenario(config.task, config.task_options, settings if config.filtered else None)
        return replace(
            self, scenario=scenario, budgets=config.stated(), own_filter=settings, envs=config.learning.envs
        )

    def trial(
        self,
        task: Task | None = None,
        task_options: Mapping[str, Any] | None = None,
        filter: Any = None,
        stress: Mapping[str, float] | None = None,
    ) -> Trial:
        """Place the agent in its own scenario, with these changes. See `evaluate` for the arguments."""
        if self.scenario is None and task is None:
            raise ValueError("this policy does not say which task it is for: give --task")
        own = self.scenario or Scenario("")
        same_task = task is None or task == own.task
        if filter is None:
            filter = own.filter
        elif isinstance(filter, Mapping):
            options = {name: value for name, value in filter.items() if name != "kind"}
            kind = filter.get("kind", self.own_filter.kind)
            inherited = self.own_filter.options if kind == self.own_filter.kind else {}
            filter = FilterSettings.parse({"kind": kind, "options": inherited | options})
        elif isinstance(filter, bool):
            filter = self.own_filter if filter else None
        options = {**(own.options if same_task else {}), **(task_options or {})}
        scenario = Scenario(
            own.task if task is None else task, options, filter, Stress.parse(dict(stress or {}))
        )
        stays_here = callable(self.source) or not isinstance(scenario.task, str)
        trial = Trial(self.make_agent, scenario, stays_here=stays_here)
        return replace(trial, budgets=self.budgets, envs=self.envs) if same_task else trial


def open_subject(source: Any, deterministic: bool = False, threshold: float | None = None) -> Subject:
    """Recognise a policy by its type, or a path by what it holds."""
    if isinstance(source, str | os.PathLike) and (Path(source) / "run.json").is_file():
        source = Run.open(source)
    if isinstance(source, Run):
        subject = open_subject(source.policy(threshold), deterministic).trained_as(source.config)
        return subject if threshold is None else replace(subject, budgets=_at(subject.budgets, threshold))
    if threshold is not None:
        raise ValueError("a threshold applies only to a threshold-conditioned run")
    if isinstance(source, str | os.PathLike):
        return _open_named(os.fspath(source), deterministic)
    if isinstance(source, Policy):
        return Subject(partial(PolicyAgent, source, deterministic), source)
    if isinstance(source, Mixture):
        members = [open_subject(member, deterministic).make_agent for member in source.members]
        subject = Subject(partial(MixtureAgent, members, source.weights), source)
        return subject.trained_as(source.config) if source.config else subject
    if isinstance(source, Mapping | np.ndarray):
        return Subject(partial(_table_agent, source, deterministic), source)
    if hasattr(source, "get_vec_normalize_env"):
        agent = _foreign("stable-baselines3").StableBaselinesAgent
        return Subject(partial(agent, source.policy, source.get_vec_normalize_env(), deterministic))
    if callable(source):
        return Subject(partial(FunctionAgent, source), source)
    raise ValueError(f"cannot evaluate {source!r:.60}: give a function, {FORMATS}")


def _open_named(name: str, deterministic: bool) -> Subject:
    path = Path(name)
    if name == "random":
        return Subject(RandomAgent)
    if (path / MANIFEST).is_file():
        manifest = Manifest.read(path)
        agent, own_filter = manifest.agent(path, deterministic), manifest.filter or FilterSettings()
        return Subject(agent, None, manifest.scenario, manifest.constraints, own_filter)
    if (path / "mixture.json").is_file():
        return open_subject(Mixture.load(path), deterministic)
    if (path / "rllib_checkpoint.json").is_file():
        optional("ray.rllib", "safe-control[train]")
        foreign = _foreign("safe-control[train]")
        return Subject(partial(foreign.RLlibAgent, *foreign.read_rllib(path), deterministic))
    if path.is_file() and path.suffix.lower() == ".zip":
        optional("stable_baselines3", "stable-baselines3")
        foreign = _foreign("stable-baselines3")
        return Subject(
            partial(foreign.StableBaselinesAgent, *foreign.read_stable_baselines(path), deterministic)
        )
    if path.is_file() and path.suffix.lower() == ".onnx":
        return Subject(partial(OnnxAgent, path.read_bytes()))
    if path.is_file() and path.suffix.lower() == ".safetensors":
        return open_subject(Policy.load(path), deterministic)
    if re.fullmatch(r"[\w.]+:[\w.]+", name):
        try:
            return open_subject(pkgutil.resolve_name(name), deterministic)
        except (ModuleNotFoundError, AttributeError) as error:
            raise ValueError(f"cannot find {name}: {error}") from error
    raise ValueError(f"{name} {'holds no policy' if path.exists() else 'does not exist'}: give {FORMATS}")


def _table_agent(table: Any, deterministic: bool, env: Any) -> PolicyAgent:
    if not env.has_wrapper_attr("as_policy"):
        raise ValueError(f"a finite problem's policy acts only in that problem's env, not in {env.unwrapped}")
    return PolicyAgent(env.get_wrapper_attr("as_policy")(table), deterministic, env)


def _foreign(install: str) -> Any:
    return optional("safe_control.training.foreign", install)


def _at(budgets: Mapping[str, Constraint], threshold: float) -> dict[str, Constraint]:
    """A conditioned policy answers to the limit that it is given."""
    return {
        name: budget.model_copy(update={"at_most" if budget.sign > 0 else "at_least": threshold})
        if budget.conditioned
        else budget
        for name, budget in budgets.items()
    }
