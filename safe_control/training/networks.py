"""Building blocks for actors and critics."""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn


class Stack(nn.Module):
    """`count` separate networks of one shape, run together: (batch, inputs) -> (count, outputs, batch).

    With the batch last, the thin output layer is several times quicker on a CPU.
    """

    def __init__(self, count: int, sizes: Sequence[int], activation: str, last_gain: float):
        super().__init__()
        self.count, self.activation = count, activation
        self.layers: list[tuple[nn.Parameter, nn.Parameter]] = []  # a plain list is quicker to walk
        for index, (inputs, outputs) in enumerate(pairwise(sizes)):
            weight, bias = torch.empty(count, outputs, inputs), torch.zeros(count, outputs, 1)
            for matrix in weight:
                nn.init.orthogonal_(matrix, last_gain if index == len(sizes) - 2 else 1.0)
            self.layers.append((nn.Parameter(weight), nn.Parameter(bias)))
            self.register_parameter(f"weight{index}", self.layers[-1][0])
            self.register_parameter(f"bias{index}", self.layers[-1][1])

    def forward(self, inputs: Tensor, frozen: bool = False) -> Tensor:
        """With `frozen`, gradients reach the inputs but not the weights."""
        values = inputs.T.expand(self.count, -1, -1)
        for index, (weight, bias) in enumerate(self.layers):
            if index:
                values = values.tanh_() if self.activation == "tanh" else values.relu_()
            values = (
                bias.detach().baddbmm(weight.detach(), values) if frozen else bias.baddbmm(weight, values)
            )
        return values


class Moments(nn.Module):
    """The running mean and standard deviation of each column. Each update keeps `memory` of the past."""

    count: Tensor
    mean: Tensor
    variance: Tensor

    def __init__(self, columns: int, memory: float = 1.0):
        super().__init__()
        self.memory = memory
        # Buffers are saved with the module, and so reach checkpoints.
        for name, shape in (("count", ()), ("mean", (columns,)), ("variance", (columns,))):
            self.register_buffer(name, torch.zeros(shape, dtype=torch.float64))

    def update(self, rows: Tensor) -> None:
        self.count.mul_(self.memory).add_(len(rows))
        share, mean = len(rows) / self.count, rows.double().mean(0)
        variance, shift = (rows - mean).square().mean(0), mean - self.mean
        self.variance += share * (variance - self.variance + (1 - share) * shift**2)
        self.mean += share * shift

    @property
    def std(self) -> Tensor:
        """1 for a column that has never varied."""
        return torch.where(self.variance > 1e-12 * self.mean**2 + 1e-60, self.variance.sqrt(), 1.0)

    def standardise(self, rows: Tensor) -> Tensor:
        return ((rows - self.mean) / self.std).float()


def gaussian_log_density(noise: Tensor, log_std: Tensor) -> Tensor:
    """The log density of mean + std noise, summed over the first axis."""
    return torch.addcmul(-0.5 * math.log(2 * math.pi) - log_std, noise, noise, value=-0.5).sum(0)
