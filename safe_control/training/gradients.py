"""Autograd's work on a loss, recorded once and then replayed.

On small networks, building the graph anew for each minibatch takes a third of a gradient step.
"""

from collections.abc import Callable, Sequence
from types import BuiltinFunctionType
from typing import Any

import torch
from torch import Tensor
from torch.fx import GraphModule
from torch.fx.experimental.proxy_tensor import make_fx

Loss = Callable[..., Tensor]
_MINUS_ONE = torch.tensor(-1.0)


class Gradients:
    """`gradients(loss, *tensors)` gives the parameters that `loss(*tensors)` depends on, and its slopes.

    A loss runs once for each layout of its tensors. So it must not branch on their values or draw random
    numbers, and whatever else it reads must be constant, or a tensor that only changes in place.
    """

    def __init__(self, parameters: Sequence[Tensor]):
        self._parameters = parameters
        self._recordings: dict[tuple, tuple[list[Tensor], Callable[..., list[Tensor]]]] = {}

    def __call__(self, loss: Loss, *tensors: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        key = loss, *((each.shape, each.stride()) for each in tensors)
        if key not in self._recordings:
            self._recordings[key] = self._record(loss, tensors)
        used, replay = self._recordings[key]
        with torch.inference_mode():
            return used, replay(self._parameters, tensors)

    def _record(self, loss: Loss, tensors: Sequence[Tensor]) -> tuple[list[Tensor], Callable[..., Any]]:
        used: list[Tensor] = []

        def slopes(parameters: Sequence[Tensor], tensors: Sequence[Tensor]) -> list[Tensor]:
            found = torch.autograd.grad(loss(*tensors), parameters, allow_unused=True)
            used.extend(each for each, slope in zip(parameters, found, strict=True) if slope is not None)
            return [slope for slope in found if slope is not None]

        return used, _streamlined(make_fx(slopes)(self._parameters, tensors)).forward


def _streamlined(module: GraphModule) -> GraphModule:
    """Call each operator by its ordinary Python name, which is quicker than by `torch.ops`."""
    for node in module.graph.nodes:
        name = getattr(getattr(node.target, "overloadpacket", None), "__name__", "")
        if name == "detach":
            node.replace_all_uses_with(node.args[0])
            module.graph.erase_node(node)
        elif name == "tanh_":
            node.target = _tanh_
        elif isinstance(getattr(torch, name, None), BuiltinFunctionType):
            node.target = getattr(torch, name)
        elif hasattr(Tensor, name):
            node.op, node.target = "call_method", name
    module.recompile()
    return module


def _tanh_(values: Tensor) -> Tensor:
    """tanh(x) = 2 sigmoid(2 x) - 1, which on AMD processors takes half as long as torch's own tanh."""
    return torch.add(_MINUS_ONE, values.add_(values).sigmoid_(), alpha=2, out=values)
