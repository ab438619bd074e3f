"""Adam for small networks, on which torch's bookkeeping would take several times as long as the update."""

from collections.abc import Sequence

import torch
from torch import Tensor

BETAS, EPSILON = (0.9, 0.99), 1e-6


class Adam(torch.optim.Adam):
    """torch's fused Adam and its state, with gradients passed in instead of read from the parameters."""

    def __init__(self, parameters: Sequence[Tensor], rate: float):
        super().__init__(parameters, rate, betas=BETAS, eps=EPSILON, fused=True)
        self._one = parameters[0].new_ones(())
        for each in parameters:
            moments = {name: torch.zeros_like(each) for name in ("exp_avg", "exp_avg_sq")}
            self.state[each] = {"step": each.new_zeros(()), **moments}

    def apply(self, parameters: Sequence[Tensor], gradients: Sequence[Tensor]) -> None:
        states = [self.state[each] for each in parameters]
        steps = [state["step"] for state in states]
        with torch.no_grad():
            torch._foreach_add_(steps, self._one, alpha=1)
            torch._fused_adam_(
                list(parameters),
                [each.contiguous() for each in gradients],  # the kernel ignores strides
                [state["exp_avg"] for state in states],
                [state["exp_avg_sq"] for state in states],
                [],
                steps,
                lr=self.param_groups[0]["lr"],
                beta1=BETAS[0],
                beta2=BETAS[1],
                weight_decay=0.0,
                eps=EPSILON,
                amsgrad=False,
                maximize=False,
            )
