"""What the algorithms' RLlib Learners share: the optimiser, and one gradient step across all learners."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.core.learner.torch.torch_learner import TorchLearner
from ray.rllib.utils.numpy import convert_to_numpy
from torch import Tensor, distributed

from safe_control.policy import Policy
from safe_control.training.adam import Adam
from safe_control.training.budgets import Multipliers
from safe_control.training.gradients import Gradients, Loss
from safe_control.training.sampler import Rollout
from safe_control.training.trust import TrustRegion


class ArrayLearner(TorchLearner):
    """Learns from rollouts. Every learner gets the whole rollout and the same seed, so that all keep the
    same normalisers and multipliers; each takes its share of every minibatch, and gradients are averaged.
    """

    config: Any
    module: Any
    multipliers: Multipliers

    def build(self) -> None:
        super().build()
        self.net: Any = self.module[DEFAULT_MODULE_ID]
        self.enforced = list(self.config.goal().enforced.values())
        self.peers = max(self.config.num_learners, 1)
        for parameter in self.net.parameters() if self.peers > 1 else ():
            distributed.broadcast(parameter.data, 0)

    def _make_modules_ddp_if_necessary(self) -> None:
        """`descend` averages the gradients, as the losses do not go through the module's `forward`."""

    def configure_optimizers_for_module(self, module_id: str, config: Any = None) -> None:
        self.trained = [each for each in self.module[module_id].parameters() if each.requires_grad]
        self.optimiser = Adam(self.trained, config.lr)
        self._gradients = Gradients(self.trained)
        self.register_optimizer(module_id=module_id, optimizer=self.optimiser, params=self.trained)

    def learn(self, rollout: Rollout, multipliers: Multipliers, progress: float, seed: int) -> Policy:
        """Improve the policy, `progress` of the way through the run, and return it."""
        self.multipliers, self.progress = multipliers, progress
        self.generator = torch.Generator(self._device).manual_seed(seed)
        self.optimiser.param_groups[0]["lr"] = self.config.lr * self.annealing
        if self.annealing == 1:  # later, a moving normaliser would shift the policy more than its steps do
            self.net.observed.update(self.rows(rollout.observations))
        self.improve(rollout)
        self.net.keep_in_range()
        if not all(parameter.isfinite().all() for parameter in self.trained):
            raise ValueError("training diverged: lower the learning rate")
        return self.net.policy()

    @property
    def annealing(self) -> float:
        """Steps shrink towards the end, so that the last policy is where the multipliers have led it."""
        return min(max(2 * (1 - self.progress), 0.02), 1.0)

    def trust_region(self, parameters: Iterable[Tensor], inputs: Tensor, share: float = 1.0) -> TrustRegion:
        limit = self.config.trust_region * (share * self.annealing**1.5) ** 2
        return TrustRegion(self.net, parameters, inputs, limit)

    @abstractmethod
    def improve(self, rollout: Rollout) -> None:
        """Take this iteration's gradient steps."""

    def rows(self, array: np.ndarray) -> Tensor:
        """Turn an array (t, n, ...) into a tensor (t n, ...) on the learner's device."""
        return torch.tensor(array, device=self._device).flatten(0, 1)

    def share(self, indices: Tensor) -> Tensor:
        """This learner's part of a minibatch's indices, which lie along the last axis."""
        return indices[..., self._learner_index :: self.peers]

    def mixing(self, rollout: Rollout) -> Tensor:
        """The weight of each head at each step, (1, lambda) / (1 + sum of lambda), as (t n, heads)."""
        return normalised(self.rows(self.multipliers.at(rollout.observations)))

    def descend(self, loss: Loss, *tensors: Tensor) -> None:
        """Take a step down `loss(*tensors)`, which must keep to the rules of `Gradients`."""
        parameters, gradients = self._gradients(loss, *tensors)
        if self.peers > 1:
            flat = torch.cat([gradient.ravel() for gradient in gradients]) / self.peers
            distributed.all_reduce(flat)
            means = flat.split([each.numel() for each in parameters])
            gradients = [mean.view_as(each) for mean, each in zip(means, parameters, strict=True)]
        self.optimiser.apply(parameters, gradients)

    def snapshot(self) -> dict[str, Any]:
        moments: Any = convert_to_numpy(self.optimiser.state_dict()["state"])
        return {"module": self.net.get_state(), "optimiser": list(moments.items())}

    def resume(self, snapshot: dict[str, Any]) -> None:
        self.net.set_state(snapshot["module"])
        moments = {
            index: {key: torch.tensor(value) for key, value in entry.items()}
            for index, entry in snapshot["optimiser"]
        }
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})

    def compute_loss_for_module(self, **kwargs: Any) -> Any:
        raise NotImplementedError("this learner takes rollouts through learn(), not batches through update()")


def normalised(multipliers: Tensor) -> Tensor:
    weights = torch.cat([multipliers.new_ones(len(multipliers), 1), multipliers], dim=1)
    return (weights / weights.sum(1, keepdim=True)).float()
