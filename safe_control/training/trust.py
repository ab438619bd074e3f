"""Keeps one iteration's change of the policy small, in the divergence between its action distributions."""

from typing import Any

import torch
from torch import Tensor
from torch.distributions import kl_divergence
from torch.nn.utils import parameters_to_vector

ROWS = 1024  # of the batch, on which the divergence is measured
ATTEMPTS = 8


class TrustRegion:
    """The actors whose mean KL divergence from the present one is at most `limit`."""

    def __init__(self, net: Any, inputs: Tensor, limit: float):
        self.parameters, self.limit = net.actor_parameters(), limit
        # An odd stride reaches every env.
        self._net, self._inputs = net, inputs[:: len(inputs) // ROWS | 1]
        with torch.no_grad():
            self._start = parameters_to_vector(self.parameters)
            self._before = net.action_distribution(self._inputs)

    def divergence(self) -> Tensor:
        return kl_divergence(self._before, self._net.action_distribution(self._inputs)).mean()

    @torch.no_grad()
    def move(self, step: Tensor | None = None) -> None:
        """Take as much of `step` as fits; by default, of the step that the actor has taken since."""
        step = parameters_to_vector(self.parameters) - self._start if step is None else step
        for _ in range(ATTEMPTS):
            parts = (self._start + step).split([each.numel() for each in self.parameters])
            for parameter, values in zip(self.parameters, parts, strict=True):
                parameter.copy_(values.view_as(parameter))
            divergence = float(self.divergence())
            if not divergence > 1.2 * self.limit:
                return
            step = step * max(self.limit / divergence, 0.01) ** 0.5  # it grows with the step's square
