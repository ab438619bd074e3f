"""What the model-based filters need from a system and from its constraints."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from safe_filters.arrays import Floats, positive
from safe_filters.pickling import WritableArrays

if TYPE_CHECKING:
    from safe_filters.cuts import Cuts


class Constraint:
    """Something that must hold: a named margin, positive when safe."""

    name: str


@dataclass(frozen=True)
class Uncertainty:
    """Bounds on how far the real system may be from its model.

    `mass` is the relative error of the inertias (0.2 is 20%). `push` bounds the norm of an outside force in
    newtons; for a `Dynamics` model, of the disturbance that its function takes. `buffer` scales the
    extra margins that a forecast keeps for everything else.
    """

    mass: float = 0.0
    push: float = 0.0
    buffer: float = 1.0

    def __post_init__(self) -> None:
        positive(self.push, "push", or_zero=True)
        if positive(self.mass, "mass", or_zero=True) >= 1:
            raise ValueError(f"mass is a relative error and must be below 1, got {self.mass}")


class Gauge(WritableArrays, ABC):
    """Measures constraints on true states, with no extra margin. Costs come from here."""

    names: tuple[str, ...]

    @abstractmethod
    def __call__(self, states: Floats, actions: Floats | None = None) -> Floats:
        """Return the margins, shape (k, len(names)), of k states, shape (k, state_size).

        `actions`, shape (k, m), are those that led to the states, for a power limit.
        """


class Forecast(WritableArrays, ABC):
    """Judges plans. A plan is `horizon` actions laid end to end, shape (horizon * m,).

    A plan is safe if every margin holds at every physics step, and if the backup controller can keep them
    from where the plan ends.
    """

    cuts: "Cuts"
    margin: float = np.inf  # the smallest margin in the last check...
    constraint: str = ""  # ...and its name

    @abstractmethod
    def begin(self, state: Floats) -> None:
        """Set the state that the plans start from, and clear the cuts."""

    @abstractmethod
    def check(self, plan: Floats) -> float:
        """Return the plan's shortfall: 0.0 if it is safe, and more the more it violates.

        For an unsafe plan, add the failing and nearly failing margins to `cuts`, linearised about the plan.
        Cuts ask for a little more than `check` does, so that a plan on their boundary passes.
        """

    @abstractmethod
    def backup(self, start: Floats | None = None) -> Floats:
        """Return the plan that takes the actions in `start`, then follows the backup controller."""

    def other_backups(self) -> Iterable[Floats]:
        """Return more plans to search from, for when none is found near the backup."""
        return ()


class Model(ABC):
    """A controlled system. Actions have shape (m,) and lie between `low` and `high`."""

    low: Floats
    high: Floats
    action_scale: Floats  # corrections are measured as ||(u - proposed) / action_scale||
    state_size: int

    @abstractmethod
    def read_state(self) -> Floats:
        """Return the present state, shape (state_size,)."""

    def reset(self) -> None:  # noqa: B027
        """Start an episode."""

    def detach(self) -> None:  # noqa: B027
        """Stop reading the simulation that this model was made for."""

    def for_new_env(self, env: Any) -> "Model":
        """Return a copy that cannot read this model's simulation by mistake."""
        clone = copy.deepcopy(self)
        clone.detach()
        return clone

    def observe(self, observation: Any) -> None:  # noqa: B027
        """Take the env's latest observation, for models that read their state from it."""

    @abstractmethod
    def gauge(self, constraints: Sequence[Constraint]) -> Gauge:
        """Bind constraints for measuring costs."""

    @abstractmethod
    def forecast(self, constraints: Sequence[Constraint], horizon: int, uncertainty: Uncertainty) -> Forecast:
        """Bind constraints for filtering."""
