"""The sections of an experiment file, and one-line errors for them."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    ValidationError,
    model_validator,
)

from safe_control.multipliers import make_rule


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"expected a number, not {str(value).lower()}")
    return value


def _folded(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


AnyCase = BeforeValidator(_folded)
Number = Annotated[float, BeforeValidator(_not_boolean)]
Whole = Annotated[int, BeforeValidator(_not_boolean), Field(ge=0, lt=2**63)]
Count = Annotated[Whole, Field(ge=1)]
Positive = Annotated[Number, Field(gt=0)]
Fraction = Annotated[Number, Field(ge=0, le=1)]


class Settings(BaseModel):
    """A section that refuses unknown keys, NaN and infinity."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        folded = {}
        for key, value in data.items():
            if _folded(key) not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}; choose from {', '.join(cls.model_fields)}")
            if _folded(key) in folded:
                raise ValueError(f"the key {key!r} is given twice, in different letter cases")
            folded[_folded(key)] = value
        return folded

    @classmethod
    def parse(cls, data: Any) -> Self:
        """Validate plain data, or raise a ValueError of one line that names the first fault."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            fault = error.errors()[0]
        if fault["type"] == "value_error":
            message = str(fault["ctx"]["error"])
        elif fault["type"] == "missing":
            message = "this key is required"
        else:
            expected = "Input should be keys and values" if fault["type"] == "model_type" else fault["msg"]
            message = f"{expected.removeprefix('Input ')}, not {fault['input']!r:.60}"
        place = ".".join(map(str, fault["loc"]))
        raise ValueError(f"{place}: {message}" if place else message)


class Constraint(Settings):
    """A limit on the expected `measure` of a per-step signal over an episode."""

    at_most: Number | None = None
    at_least: Number | None = None
    signal: str | None = None  # by default the constraint's own name
    measure: Annotated[Literal["sum", "discounted", "mean", "chance"], AnyCase] = "sum"
    discount: Fraction | None = None
    safety: bool | None = None  # by default true, except for energy, success and reward
    guide: dict[str, Number] | None = None  # dense signals that the penalty follows instead
    conditioned: tuple[Number, Number] | None = None  # train one policy for this range of limits
    per_state: bool = False  # also hold the limit on the value from every state

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.at_most is None) == (self.at_least is None):
            raise ValueError("give either at_most or at_least")
        if (self.measure == "discounted") != (self.discount is not None):
            raise ValueError("'measure: discounted' and 'discount' go together")
        if self.measure == "chance" and not 0 <= self.limit <= 1:
            raise ValueError(f"a chance lies between 0 and 1, not at {self.limit}")
        if self.conditioned:
            low, high = self.conditioned
            if not (low <= self.limit <= high and low < high):
                raise ValueError(f"conditioned must be a range [low, high] that holds the limit {self.limit}")
        return self

    @property
    def limit(self) -> float:
        return next(limit for limit in (self.at_most, self.at_least) if limit is not None)

    @property
    def sign(self) -> float:
        """The excess over the limit is sign (value - limit)."""
        return 1.0 if self.at_least is None else -1.0

    def value(self, signal: Sequence[float] | np.ndarray) -> float:
        """Measure one episode, from the signal at each of its steps."""
        steps = np.asarray(signal, dtype=np.float64)
        if self.measure == "chance":
            return float((steps > 0).any())
        if self.discount is not None:
            return float(steps @ self.discount ** np.arange(len(steps)))
        return float(steps.mean() if self.measure == "mean" else steps.sum())


def check_constraints(algorithm: str, constraints: Mapping[str, Constraint]) -> None:
    """Refuse what this algorithm cannot enforce."""
    if sum(bool(each.conditioned) for each in constraints.values()) > 1:
        raise ValueError("at most one constraint can be conditioned")
    for name, each in constraints.items():
        if (each.per_state or each.conditioned) and algorithm != "value_constrained":
            raise ValueError(
                f"constraints.{name}: per_state and conditioned need 'algorithm: value_constrained'"
            )
        if each.per_state and (each.guide or each.signal == "success" or each.measure == "sum"):
            raise ValueError(
                f"constraints.{name}: per_state needs an unguided mean, discounted sum or chance"
            )


class FilterSettings(Settings):
    """The env's own filter. `options` go to its `make_filter`."""

    kind: Annotated[str | None, AnyCase] = None
    options: dict[str, JsonValue] = {}
    correction_penalty: Annotated[Number, Field(ge=0)] = 0.0
    certified_starts: bool = False


class MultiplierSettings(Settings):
    """The rule that moves the multipliers."""

    rule: Annotated[str, AnyCase] = "pid"
    gains: dict[str, Number] = {}
    caution: Annotated[Number, Field(ge=0)] = 2.0  # standard errors by which to aim inside each limit

    @model_validator(mode="after")
    def _known_rule(self) -> Self:
        make_rule(self.rule, 0, **self.gains)
        return self


LEARNING_DEFAULTS: dict[str, dict[str, Any]] = {
    "sac": {
        "activation": "relu",
        "envs": 8,
        "batch": 1024,
        "epochs": 48,
        "discount": 0.97,
        "trust_region": 2.0,
    },
    "cpo": {"epochs": 4, "trust_region": 0.02},
}


class Learning(Settings):
    """The networks and their updates."""

    hidden: Annotated[tuple[Annotated[Count, Field(le=4096)], ...], Field(max_length=8)] = (64, 64)
    activation: Annotated[Literal["relu", "tanh"], AnyCase] = "tanh"
    envs: Annotated[Count, Field(le=4096)] = 16
    batch: Annotated[Count, Field(le=1 << 22)] = 2048
    minibatch: Count = 256
    epochs: Count = 8
    rate: Positive = 3e-3
    discount: Fraction = 0.99
    gae: Fraction | None = None  # by default it grows with the length of the episodes
    clip: Positive = 0.2
    entropy: Annotated[Number, Field(ge=0)] = 0.0
    initial_std: Positive = 0.6
    trust_region: Positive = 0.03  # the policy's largest KL divergence in one iteration
    replay: Annotated[Count, Field(le=1 << 24)] = 300_000  # the steps that SAC remembers

    @classmethod
    def for_algorithm(cls, algorithm: str, given: dict[str, Any]) -> Self:
        return cls.parse(LEARNING_DEFAULTS.get(algorithm, {}) | given)


class Resources(Settings):
    """Where one run's work is done. With 0 runners or learners, that work stays in the run's process."""

    runners: Whole = 0
    learners: Whole = 0
    gpu: bool = False
    checkpoint_seconds: Annotated[Number, Field(ge=0)] = 10.0
