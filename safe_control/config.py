"""An experiment, as `train` and `compare` read it."""

import copy
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, JsonValue, field_validator, model_validator

from safe_control.files import PathLike, parse_yaml, read_data
from safe_control.settings import (
    AnyCase,
    Constraint,
    Count,
    FilterSettings,
    Learning,
    MultiplierSettings,
    Number,
    Resources,
    Settings,
    Whole,
    check_constraints,
)
from safe_control.tasks import is_shipped, short_name, task_id

Mode = Literal["unconstrained", "lagrangian", "filtered", "combined"]
TASK_SIGNALS = ("reward", "success", "energy")
DEFAULT_SAFETY = Constraint(signal="cost", measure="chance", at_most=0.05, safety=True)


class Config(Settings):
    """`train` runs `mode` with `seed`; `compare` runs each of `modes` with each of `seeds`."""

    task: str
    task_options: dict[str, JsonValue] = Field(default_factory=dict)
    mode: Annotated[Mode, AnyCase] = "lagrangian"
    seed: Whole = 0
    steps: Count = 200_000
    algorithm: Annotated[Literal["ppo", "rcpo", "cpo", "sac", "value_constrained"], AnyCase] = "ppo"
    objective: dict[str, Number] = Field(default_factory=lambda: {"reward": 1.0}, min_length=1)
    constraints: dict[str, Constraint] = Field(default_factory=dict)
    filter: FilterSettings = FilterSettings()
    multipliers: MultiplierSettings = MultiplierSettings()
    learning: Learning = Learning()
    resources: Resources = Resources()
    modes: tuple[Annotated[Mode, AnyCase], ...] = ("unconstrained", "lagrangian", "filtered")
    seeds: tuple[Whole, ...] = (0, 1, 2)
    episodes: Count = 500

    @field_validator("task")
    @classmethod
    def _known_task(cls, task: str) -> str:
        task_id(task)
        return short_name(task)

    @field_validator("modes", "seeds")
    @classmethod
    def _distinct(cls, values: tuple[Any, ...]) -> tuple[Any, ...]:
        if not 0 < len(set(values)) == len(values):
            raise ValueError(f"needs at least one value and no repeats, not {list(values)}")
        return values

    @model_validator(mode="after")
    def _suit_the_algorithm(self) -> Self:
        check_constraints(self.algorithm, resolve(self.constraints))
        given = self.learning.model_dump(exclude_unset=True)
        # Saving energy would otherwise stop exploration before success is safe.
        exploring = {"entropy": 0.02} if needs_guidance(self.objective, resolve(self.constraints)) else {}
        resolved = Learning.for_algorithm(self.algorithm, exploring | given)
        # What the user left out stays unset, so that a copy with another algorithm gets its own defaults.
        vars(self)["learning"] = Learning.model_construct(set(given), **dict(resolved))
        return self

    @property
    def filtered(self) -> bool:
        """Whether the agent acts behind the filter."""
        return self.mode in ("filtered", "combined")

    def stated(self) -> dict[str, Constraint]:
        """Every constraint, with `signal` and `safety` filled in. A shipped task always has a safety one."""
        constraints = resolve(self.constraints)
        if is_shipped(self.task) and not any(constraint.safety for constraint in constraints.values()):
            constraints["violation_rate"] = DEFAULT_SAFETY
        return constraints

    def enforced(self) -> dict[str, Constraint]:
        """The constraints that get a multiplier: the task's in every mode, safety's in two of them."""
        with_safety = self.mode in ("lagrangian", "combined")
        constraints = {name: each for name, each in self.stated().items() if with_safety or not each.safety}
        if with_safety and not constraints:
            raise ValueError(
                f"mode {self.mode} needs a constraint, such as 'cost: {{at_most: 1}}'; "
                "without one, use 'mode: unconstrained'"
            )
        return constraints

    def changed(self, **changes: Any) -> Self:
        """Return a validated copy with these top-level keys replaced."""
        return self.parse(self.model_dump(exclude_unset=True) | changes)

    def with_defaults_of(self, stored: Self) -> Self:
        """Defaults can change between releases, and a resumed job keeps those that it began with."""
        changes = {}
        for name in ("learning", "multipliers"):
            now, given = getattr(self, name), getattr(self, name).model_dump(exclude_unset=True)
            older = {key: value for key, value in getattr(stored, name) if value != getattr(now, key)}
            if older.keys() - given.keys():
                changes[name] = older | given
        return self.changed(**changes) if changes else self

    def runs(self) -> list[Self]:
        """The runs of a comparison."""
        return [self.changed(mode=mode, seed=seed) for mode in self.modes for seed in self.seeds]


def resolve(constraints: Mapping[str, Constraint]) -> dict[str, Constraint]:
    """Fill in the defaults that depend on a constraint's name."""
    resolved = {}
    for name, constraint in constraints.items():
        signal = constraint.signal or name
        safety = signal not in TASK_SIGNALS if constraint.safety is None else constraint.safety
        resolved[name] = constraint.model_copy(update={"signal": signal, "safety": safety})
    return resolved


def needs_guidance(objective: Mapping[str, float], constraints: Mapping[str, Constraint]) -> bool:
    """Whether a floor on success, or one with a guide, must be reached with no reward in the objective."""
    floors = [
        each for each in constraints.values() if each.sign < 0 and (each.guide or each.signal == "success")
    ]
    return bool(floors) and "reward" not in objective


def load_config(source: PathLike | Mapping[str, Any] | Config, overrides: Iterable[str] = ()) -> Config:
    """Read an experiment from a file or a mapping. An override reads `learning.rate=3e-4`."""
    if isinstance(source, Config):
        source = source.model_dump(exclude_unset=True)
    data = dict(source) if isinstance(source, Mapping) else read_data(source)
    if not isinstance(data, dict):
        raise ValueError(f"{source}: expected keys and values, such as 'task: PointReach'")
    for override in overrides:
        path, equals, text = override.partition("=")
        if not equals:
            raise ValueError(f"an override reads key=value, such as steps=50000, not {override!r}")
        *parents, key = path.strip().split(".")
        section = data
        for parent in parents:
            section[parent] = copy.copy(section.get(parent, {}))  # aliases and the caller share sections
            section = section[parent]
            if not isinstance(section, dict):
                raise ValueError(f"cannot set {path}: {parent} has no keys")
        try:
            section[key] = parse_yaml(text)
        except ValueError as error:
            raise ValueError(f"the override of {path}: {error}") from None
    return Config.parse(data)
