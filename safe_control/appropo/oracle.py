"""What ApproPO asks of a reinforcement learner."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

from safe_control.config import Config
from safe_control.mixture import Mixture
from safe_filters.arrays import Floats


class Response(NamedTuple):
    """A policy with its vector of returns, and their standard errors if they are estimates."""

    policy: Any
    returns: Floats
    errors: Floats | None = None


class Oracle(ABC):
    """Optimises any weighted sum of a fixed vector of returns."""

    shapes: Mapping[str, tuple[int, ...]]  # the named parts of the vector, in order
    config: Config | None = None  # the task that the policies are for
    rounds: int  # how many responses ApproPO asks for, at most, by default

    @abstractmethod
    def respond(self, weights: Floats, start: Response | None) -> Response:
        """A policy that maximises weights . returns. `start` is a good one so far, or None to start cold."""

    @abstractmethod
    def measure(self, mixture: Mixture) -> Response:
        """The returns of a mixture, from nothing that was used to choose it."""

    def split(self, vector: Any) -> dict[str, Any]:
        """Name the parts of an array or a cvxpy expression."""
        parts, offset = {}, 0
        for name, shape in self.shapes.items():
            size = math.prod(shape)
            parts[name] = vector[offset : offset + size] if shape else vector[offset]
            offset += size
        return parts
