"""Keeps one iteration's change of the policy small, in the divergence between its action distributions."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch.distributions import kl_divergence
from torch.nn.utils import parameters_to_vector

ROWS = 1024  # of the batch, on which the divergence is measured
ATTEMPTS = 8


class TrustRegion:
    """The values of `parameters` at which the mean KL divergence from the present ones is at most `limit`."""

    def __init__(self, net: Any, parameters: Iterable[Tensor], inputs: Tensor, limit: float):
        self._net, self._parameters, self.limit = net, list(parameters), limit
        self._inputs = inputs[:: len(inputs) // ROWS | 1]  # an odd stride reaches every env
        self._start = parameters_to_vector(self._parameters).detach()
        self._place(self._start, centre=True)

    def divergence(self) -> Tensor:
        return kl_divergence(self._centre, self._net.action_distribution(self._inputs)).mean()

    @torch.no_grad()
    def move(self, step: Tensor | None = None) -> None:
        """Take as much of `step` as fits; by default, of the step that the parameters have taken since."""
        step = parameters_to_vector(self._parameters) - self._start if step is None else step
        self._place(self._start, centre=True)  # other parameters may have moved, and do not count
        for _ in range(ATTEMPTS):
            self._place(self._start + step)
            divergence = float(self.divergence())
            if not divergence > 1.2 * self.limit:
                return
            step = step * max(self.limit / divergence, 0.01) ** 0.5  # it grows with the step's square

    @torch.no_grad()
    def _place(self, vector: Tensor, centre: bool = False) -> None:
        parts = vector.split([each.numel() for each in self._parameters])
        for parameter, values in zip(self._parameters, parts, strict=True):
            parameter.copy_(values.view_as(parameter))
        if centre:
            self._centre = self._net.action_distribution(self._inputs)
