"""Lagrangian SAC: the actor maximises (Q_0 + sum of lambda_i Q_i) / (1 + sum of lambda_i) + alpha entropy.

Each head's rewards are in their own standard deviations. The objective has two critics and takes the lower;
a constraint has one, since a pessimistic cost would only shift its multiplier. The replay buffer is
not checkpointed: a resumed run fills it again.
"""

import math

import torch
from torch import Tensor, nn
from torch.distributions import Distribution, Independent, Normal
from torch.nn.functional import mse_loss, softplus

from safe_control.policy import LOG_STD_RANGE
from safe_control.training.algorithm import ConstrainedAlgorithm
from safe_control.training.algorithm_config import ConstrainedConfig
from safe_control.training.learner import ArrayLearner, normalised
from safe_control.training.module import Actor
from safe_control.training.networks import Moments, gaussian_log_density
from safe_control.training.sampler import Rollout

TARGET_RATE = 0.02
INITIAL_TEMPERATURE = 0.1
CRITIC_STEPS = 2  # for each step of the actor


class SoftActorCritic(Actor):
    """Critic 0 is the objective's twin, and critic i + 1 is head i's."""

    def setup(self) -> None:
        super().setup()
        heads, size = self.model_config["heads"], self.action_size
        self.distribution = "squashed"
        self.actor = self.stack(1, self.width, 2 * size, last_gain=0.01)
        self.critics, self.targets = (self.stack(heads + 1, self.width + size, 1, 0.1) for _ in range(2))
        self.targets.requires_grad_(False).load_state_dict(self.critics.state_dict())
        self.log_temperature = nn.Parameter(torch.tensor(math.log(INITIAL_TEMPERATURE)))
        self.rewards = Moments(heads)

    def _gaussian(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        mean, log_std = self.actor.forward(inputs)[0].chunk(2)
        return mean, log_std.clamp(*LOG_STD_RANGE)

    def action_distribution(self, inputs: Tensor) -> Distribution:
        """Before squashing, which changes no divergence."""
        mean, log_std = self._gaussian(inputs)
        return Independent(Normal(mean.T, log_std.exp().T, validate_args=False), 1)

    def draw(self, inputs: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """Return the critics' inputs with the action for `noise` (m, batch), and the action's log density."""
        mean, log_std = self._gaussian(inputs)
        raw = mean + log_std.exp() * noise
        squashing = (2 * (math.log(2) - raw - softplus(-2 * raw))).sum(0)
        return torch.cat([inputs, raw.tanh().T], 1), gaussian_log_density(noise, log_std) - squashing


def _heads(critics: Tensor) -> Tensor:
    """From the critics' outputs to each head's value, (heads, batch)."""
    return torch.cat([torch.minimum(critics[0], critics[1]), critics[2:, 0]])


class SACLearner(ArrayLearner):
    def build(self) -> None:
        super().build()
        self._replay: list[Tensor] = []
        self._stored = 0

    def improve(self, rollout: Rollout) -> None:
        net, config = self.net, self.config
        net.rewards.update(self.rows(rollout.rewards))
        self._remember(rollout)
        count = max(config.num_epochs * rollout.ends.size // config.minibatch_size, 1)
        shape = (count, max(config.minibatch_size, self.peers))
        picks = torch.randint(
            min(self._stored, config.replay), shape, generator=self.generator, device=self._device
        )
        mixing = normalised(self.rows(self.multipliers.values[None])).T
        reward_std = net.rewards.std.float()
        region = self.trust_region(net.actor.parameters(), net.inputs(self.rows(rollout.observations)))
        targets, critics = list(net.targets.parameters()), [each.data for each in net.critics.parameters()]
        for step, indices in enumerate(self.share(picks)):
            observations, actions, successors, rewards, discounts, weights = (
                c[indices] for c in self._replay
            )
            inputs, next_inputs = net.inputs(torch.stack([observations, successors]))
            noise = torch.randn((2, *actions.T.shape), generator=self.generator, device=self._device)
            transitions = inputs, actions, next_inputs, rewards / reward_std, discounts, noise[0]
            if step % CRITIC_STEPS:
                self.descend(self._critic_loss, *transitions)
            else:
                self.descend(self._joint_loss, mixing * weights.T, noise[1], *transitions)
                torch._foreach_lerp_(targets, critics, TARGET_RATE)
        region.move()  # or the last policy would swing with the multipliers

    def _joint_loss(self, mixing: Tensor, noise: Tensor, *transitions: Tensor) -> Tensor:
        return self._critic_loss(*transitions) + self._actor_loss(transitions[0], mixing, noise)

    def _critic_loss(self, *transitions: Tensor) -> Tensor:
        net, (inputs, actions, next_inputs, rewards, discounts, noise) = self.net, transitions
        with torch.no_grad():
            pairs, log_density = net.draw(next_inputs, noise)
            future = _heads(net.targets.forward(pairs))
            future[0] -= net.log_temperature.exp() * log_density
            targets = rewards.T + discounts.T * future
        values = net.critics.forward(torch.cat([inputs, actions], 1))
        return mse_loss(values, torch.cat([targets[:1], targets])[:, None])

    def _actor_loss(self, inputs: Tensor, mixing: Tensor, noise: Tensor) -> Tensor:
        """With the temperature's loss, which steers the entropy towards -1 for each action."""
        net = self.net
        pairs, log_density = net.draw(inputs, noise)
        value = (mixing * _heads(net.critics.forward(pairs, frozen=True))).sum(0)
        soft = net.log_temperature.detach().exp() * log_density - value
        return soft.mean() - net.log_temperature * (log_density.detach().mean() - net.action_size)

    def _remember(self, rollout: Rollout) -> None:
        discounts = rollout.discounts * ~rollout.terminals[..., None]
        parts = (
            rollout.observations,
            rollout.actions,
            rollout.successors,
            rollout.rewards,
            discounts,
            rollout.weights,
        )
        columns, capacity = [self.rows(part).float() for part in parts], self.config.replay
        self._replay = self._replay or [column.new_empty(capacity, column.shape[1]) for column in columns]
        places = (self._stored + torch.arange(rollout.ends.size, device=self._device)) % capacity
        for stored, column in zip(self._replay, columns, strict=True):
            stored[places[-capacity:]] = column[-capacity:]
        self._stored += rollout.ends.size


class LagrangianSACConfig(ConstrainedConfig):
    name = "sac"
    module_class = SoftActorCritic

    def __init__(self, algo_class: type | None = None):
        super().__init__(algo_class or LagrangianSAC)

    def get_default_learner_class(self) -> type[SACLearner]:
        return SACLearner


class LagrangianSAC(ConstrainedAlgorithm):
    config_class = LagrangianSACConfig
