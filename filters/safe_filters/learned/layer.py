"""The filter that acts on a fitted model of the margins."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from safe_filters.arrays import Floats, finite, positive
from safe_filters.cuts import Cuts
from safe_filters.filter import Decision, SafetyFilter, Status
from safe_filters.learned.network import HeldOutError, MarginNetwork, load_network, save_network
from safe_filters.learned.transitions import (
    MarginFunction,
    Transitions,
    flatten_observation,
    margins_in_order,
    read_margins,
)
from safe_filters.projection import Projection

ERROR_FACTOR = 2.0  # times the worst held-out error, for steps unlike any that were logged
RESOLUTION = 0.01  # of a margin's typical change in a step: the least buffer, and the unit of a violation


class LearnedFilter(SafetyFilter):
    """Dalal's safety layer: the nearest action whose predicted margins all stay above their buffers.

    Make one with `fit` or `load`. Its state is the flattened observation followed by the margins.
    """

    def __init__(self, network: MarginNetwork, clearance: ArrayLike, margins: MarginFunction | None = None):
        self.network, self.names = network, network.names
        self.clearance = finite(clearance, "clearance", network.spread.shape)
        self.buffers = self.clearance + ERROR_FACTOR * network.errors[:, 1] + RESOLUTION * network.spread
        self._margins = margins
        self._state: Floats | None = None
        self.narrow(network.low, network.high)

    @classmethod
    def fit(
        cls,
        transitions: Transitions,
        *,
        clearance: float | Mapping[str, float] = 0.0,
        margins: MarginFunction | None = None,
        hidden: int = 32,
        updates: int = 1500,
        seed: int = 0,
    ) -> "LearnedFilter":
        """Fit on logged steps, with torch.

        `clearance`, for all margins or by name, is kept on top of the buffer that the held-out error calls
        for. `margins(observation)` gives `{name: margin}` for an env that has no `info["margins"]`.
        """
        from safe_filters.learned.fitting import fit_network

        names = transitions.names
        named = clearance if isinstance(clearance, Mapping) else dict.fromkeys(names, clearance)
        margins_in_order(dict.fromkeys(names, 0.0), list(named))
        kept = [positive(named.get(name, 0.0), "clearance", or_zero=True) for name in names]
        sizes = int(positive(hidden, "hidden")), int(positive(updates, "updates"))
        return cls(fit_network(transitions, *sizes, seed), kept, margins)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a new safetensors file. It holds numbers and names, but not the `margins` function."""
        save_network(Path(path), self.network, self.clearance)

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, margins: MarginFunction | None = None) -> "LearnedFilter":
        """Read a saved filter. This needs no torch, and runs no code from the file."""
        return cls(*load_network(Path(path)), margins)

    @property
    def held_out_error(self) -> dict[str, HeldOutError]:
        """Each margin's error of prediction, on the steps that the fit did not see."""
        return dict(zip(self.names, map(HeldOutError._make, self.network.errors.tolist()), strict=True))

    @property
    def state_size(self) -> int:
        return self.network.hidden.shape[1] + len(self.names)

    def narrow(self, low: Floats, high: Floats) -> None:
        self.low, self.high = low, high
        self._project = Projection(low, high, 2 / (high - low), len(self.names), len(low), ())

    def reset(self) -> None:
        self._state = None

    def observe(self, observation: Any, info: dict[str, Any]) -> None:
        self._state = None  # a refused observation must not leave the last one in force
        margins = margins_in_order(read_margins(observation, info, self._margins), self.names)
        self._state = np.concatenate([flatten_observation(observation), margins])

    def read_state(self) -> Floats:
        if self._state is None:
            raise ValueError("the filter has seen no observation: wrap the env, or call observe after reset")
        return finite(self._state, "the observation followed by the margins", (self.state_size,))

    def decide(self, proposed: Floats, state: Floats) -> Decision:
        count = len(self.names)
        present, model = state[-count:], self.network(state[:-count])
        gains, coasting = model[:, :-1], present + model[:, -1]
        action = self._within_limits(proposed)
        if (coasting + gains @ action >= self.buffers).all():
            status = Status.UNCHANGED if (action == proposed).all() else Status.CORRECTED
        else:
            unit = RESOLUTION * self.network.spread
            cuts = Cuts(
                np.divide(gains, unit[:, None], order="C"),
                (self.buffers - coasting) / unit,
                np.array([count]),
            )
            action, status = self._correct(cuts, proposed)
        margins = coasting + gains @ action
        if present.min() < 0:
            margins = np.minimum(margins, present)
            status = Status.FALLBACK if status is Status.FALLBACK else Status.RELAXED
        worst = margins.argmin()
        return Decision(action, status, float(margins[worst]), self.names[worst])

    def _correct(self, cuts: Cuts, proposed: Floats) -> tuple[Floats, Status]:
        target = self._within_limits(proposed)
        for soft, status in ((False, Status.CORRECTED), (True, Status.RELAXED)):
            action = self._project(cuts, target, soft)
            if action is not None:
                return action, status
        # With no solver, push the most threatened margin up as hard as the limits allow.
        gain = cuts.rows[(cuts.bounds - cuts.rows @ target).argmax()]
        return np.where(gain > 0, self.high, self.low), Status.FALLBACK

    def _within_limits(self, action: Floats) -> Floats:
        return np.minimum(np.maximum(action, self.low), self.high)
