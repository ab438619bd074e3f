"""Where an agent is evaluated: a task, its filter, and how the world departs from nominal."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Annotated, Any, NamedTuple, Self

import gymnasium as gym
from pydantic import Field

from safe_control.evaluation.disturbances import Delayed, Noisy, Probe, Pushed
from safe_control.settings import FilterSettings, Number, Positive, Settings, Whole
from safe_control.tasks import add_filter, make_env
from safe_filters.filter import SafetyFilter
from safe_filters.wrappers import SafetyFilterWrapper

Task = str | gym.Env | Callable[[], gym.Env]
Guard = FilterSettings | SafetyFilter | Callable[[gym.Env], SafetyFilter]
Amount = Annotated[Number, Field(ge=0)]


class Stress(Settings):
    """Changes that the filter's model does not know of."""

    mass: Positive = 1.0  # times the nominal
    friction: Amount = 1.0  # times the nominal
    push: Amount = 0.0  # newtons
    noise: Amount = 0.0  # standard deviation
    delay: Annotated[Whole, Field(le=1000)] = 0  # control steps


class Rig(NamedTuple):
    """An env that is ready to run, and the probe on its filter."""

    env: gym.Env
    probe: Probe | None


@dataclass(frozen=True)
class Scenario:
    """`task` is a name, an env, or a function that makes one. `options` go to `gym.make`."""

    task: Task
    options: Mapping[str, Any] = field(default_factory=dict)
    filter: Guard | None = None
    stress: Stress = field(default_factory=Stress)

    def __post_init__(self) -> None:
        if not (isinstance(self.task, str | gym.Env) or callable(self.task)):
            raise ValueError(
                f"task must be a name, one env or a function that makes one, not {self.task!r:.60}"
            )
        if not (isinstance(self.filter, FilterSettings | None) or callable(self.filter)):
            raise ValueError(
                f"filter must be true, false, options, a filter or a function, not {self.filter!r:.60}"
            )
        if isinstance(self.filter, SafetyFilter) and not isinstance(self.task, gym.Env):
            raise ValueError("a filter reads one env: pass that env, or a function that makes the filter")

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        settings = None if data["filter"] is None else FilterSettings.parse(data["filter"])
        return cls(data["task"], data["task_options"], settings, Stress.parse(data["stress"]))

    def to_json(self) -> dict[str, Any]:
        """Plain data. A task or filter that was given as a Python object reads "custom"."""
        named = isinstance(self.filter, FilterSettings) and self.filter.model_dump(
            include={"kind", "options"}
        )
        return {
            "task": self.task if isinstance(self.task, str) else "custom",
            "task_options": dict(self.options),
            "filter": named or (None if self.filter is None else "custom"),
            "stress": self.stress.model_dump(),
        }

    def portable(self) -> dict[str, Any]:
        """Plain data from which the scenario can be made again."""
        if not isinstance(self.task, str) or not isinstance(self.filter, FilterSettings | None):
            raise ValueError(
                "only a registered task, with the filter that its make_filter() gives, can be saved"
            )
        return self.to_json()

    @property
    def borrowed(self) -> bool:
        """Whether the env is the caller's own object, of which there is only one."""
        return isinstance(self.task, gym.Env)

    def make(self) -> Rig:
        """The filter sits between the agent's noise and the motors' delay, so it suffers both."""
        env, stress, probe = self._task_env(), self.stress, None
        if env.has_wrapper_attr("guard") and (stress.noise or stress.delay):
            raise ValueError("noise and delay cannot reach a filter inside the env: pass it as filter=")
        if stress.push:
            env = Pushed(env, stress.push)
        if stress.delay:
            env = Delayed(env, stress.delay)
        if self.filter is not None:
            own = self.filter
            wrapper: Any = (
                add_filter(env, own) if isinstance(own, FilterSettings) else SafetyFilterWrapper(env, own)
            )
            probe = wrapper.guard = Probe(wrapper.guard)
            env = wrapper
        return Rig(Noisy(env, stress.noise, probe) if stress.noise else env, probe)

    @contextmanager
    def rig(self) -> Iterator[Rig]:
        """Make the env, and close it afterwards unless it is the caller's."""
        rig = self.make()
        try:
            yield rig
        finally:
            if not self.borrowed:
                rig.env.close()

    def _task_env(self) -> gym.Env:
        scales = {"mass_scale": self.stress.mass, "friction_scale": self.stress.friction}
        options = dict(self.options)
        options |= {name: scale * options.get(name, 1.0) for name, scale in scales.items() if scale != 1}
        if isinstance(self.task, str):
            return make_env(self.task, options)
        if not isinstance(self.task, gym.Env):
            return self.task(**options)
        if options:
            raise ValueError(f"{', '.join(options)} cannot change an env that is already made: give its name")
        return self.task
