"""Value-constrained control (Bohez et al., 2019), on PPO's actor and critics.

The heads' weights are normalised in each state: (1, lambda(s)) / (1 + sum of lambda(s)).
- A `conditioned` constraint draws a limit for each episode. The policy and the critics observe it, and
  lambda depends on it, so one run covers the whole range.
- A `per_state` constraint adds exp(network(s)) to its multiplier. The network rises in states whose value
  breaks the limit and falls elsewhere, so the limit holds from each state and not only on average.
"""

import math

import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from safe_control.training.algorithm import ConstrainedAlgorithm
from safe_control.training.learner import normalised
from safe_control.training.module import ActorCritic
from safe_control.training.ppo import LagrangianPPOConfig, PPOLearner
from safe_control.training.sampler import Rollout

LOG_RANGE = (-6.0, math.log(100.0))
LOG_START = -2.0
LOG_STEP = 0.5  # the most that a state's log multiplier is asked to move in one iteration
DAMPING = 3.0  # iterations' worth of that step, added for the present one: plain ascent oscillates


class StateMultipliers(ActorCritic):
    def setup(self) -> None:
        super().setup()
        self.multipliers = self.stack(1, self.width, self.model_config["constraints"], last_gain=0.0)

    def log_multipliers(self, inputs: Tensor) -> Tensor:
        """(batch, constraints)"""
        return self.multipliers(inputs)[0].T + LOG_START


class ValueConstrainedLearner(PPOLearner):
    def mixing(self, rollout: Rollout) -> Tensor:
        multipliers = self.rows(self.multipliers.at(rollout.observations))
        if any(each.per_state for each in self.enforced):
            multipliers += self._per_state(self.rows(rollout.observations))
        return normalised(multipliers)

    def _per_state(self, observations: Tensor) -> Tensor:
        """Move the network of multipliers, and return its values."""
        net, inputs = self.net, self.net.inputs(observations)
        with torch.no_grad():
            # A mean's head already has its limit taken off at each step.
            floors = [0.0 if each.measure == "mean" else -each.sign * each.limit for each in self.enforced]
            excess = inputs.new_tensor(floors) - net.values(inputs)[:, 1:]
            steps = LOG_STEP * (excess / excess.abs().mean(0).clamp(min=1e-30)).clamp(-1, 1)
            targets = (net.log_multipliers(inputs) + steps).clamp(*LOG_RANGE).float()
        for some, target in self.minibatches(inputs, targets):
            self.descend(self._multiplier_loss, some, target)
        chosen = inputs.new_tensor([each.per_state for each in self.enforced])
        damped = net.log_multipliers(inputs).detach() + DAMPING * steps
        return damped.clamp(*LOG_RANGE).exp() * chosen

    def _multiplier_loss(self, inputs: Tensor, targets: Tensor) -> Tensor:
        return mse_loss(self.net.log_multipliers(inputs), targets)


class ValueConstrainedConfig(LagrangianPPOConfig):
    name = "value_constrained"
    module_class = StateMultipliers

    def __init__(self, algo_class: type | None = None):
        super().__init__(algo_class or ValueConstrained)

    def get_default_learner_class(self) -> type[ValueConstrainedLearner]:
        return ValueConstrainedLearner


class ValueConstrained(ConstrainedAlgorithm):
    config_class = ValueConstrainedConfig
