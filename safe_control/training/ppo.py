"""Lagrangian PPO: the clipped surrogate on A = (A_0 + sum of lambda_i A_i) / (1 + sum of lambda_i).

Each head has its own critic, and its advantage A_i is in its own standard deviations.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from safe_control.training.algorithm import ConstrainedAlgorithm
from safe_control.training.algorithm_config import ConstrainedConfig
from safe_control.training.learner import ArrayLearner
from safe_control.training.sampler import Rollout


class Batch(NamedTuple):
    """A rollout as the losses see it, one row for each step."""

    inputs: Tensor
    actions: Tensor
    log_probabilities: Tensor
    returns: Tensor  # (steps, heads), in each head's own units
    advantages: Tensor  # the same, centred and weighted by how much the step counts


def advantages(rollout: Rollout, values: np.ndarray, next_values: np.ndarray, gae: float) -> np.ndarray:
    """Generalised advantage estimates, (t, n, heads). Truncated episodes and the batch's end bootstrap."""
    estimates = rollout.rewards + rollout.discounts * ~rollout.terminals[..., None] * next_values - values
    traces = gae * rollout.discounts * ~rollout.ends[..., None]
    for step in reversed(range(len(estimates) - 1)):
        estimates[step] += traces[step] * estimates[step + 1]
    return estimates


def usual_gae(episode_length: float) -> float:
    """Look ahead for a tenth of an episode, within 10 to 40 steps. Long episodes tend to have slow dynamics."""
    return 1 - 1 / min(max(episode_length / 10, 10.0), 40.0)


class PPOLearner(ArrayLearner):
    def improve(self, rollout: Rollout) -> None:
        batch = self.prepare(rollout)
        mixed = (self.mixing(rollout) * (batch.advantages / self.net.advantages.std).float()).sum(1)
        agreement = float(mixed.std(correction=0))  # near 0 where the heads cancel
        mixed /= agreement + 1e-8
        targets = self.net.returns.standardise(batch.returns)
        # Full steps along a gradient that has all but cancelled would swing the policy around its limits.
        region = self.trust_region(self.net.actor.parameters(), batch.inputs, min(2 * agreement, 1.0))
        # min(ratio A, clip(ratio) A) is A times the ratio, capped on the side on which it would gain.
        lowest = torch.where(mixed < 0, 1 - self.config.clip_param, 0.0)
        highest = torch.where(mixed > 0, 1 + self.config.clip_param, torch.inf)
        entropy = mixed.new_tensor(self.config.entropy_coeff * self.annealing)
        columns = batch.inputs, batch.actions, batch.log_probabilities, mixed, lowest, highest, targets
        for minibatch in self.minibatches(*columns):
            self.descend(self.loss, entropy, *minibatch)
        region.move()  # clipping alone lets a rare, large cost throw the policy far

    def loss(self, entropy: Tensor, *minibatch: Tensor) -> Tensor:
        inputs, actions, before, advantage, lowest, highest, targets = minibatch
        ratio = (self.net.log_probability(inputs, actions) - before).exp()
        loss = self.critic_loss(inputs, targets) - ratio.clamp(lowest, highest) @ advantage / len(advantage)
        if self.config.entropy_coeff:
            loss = loss - entropy * self.net.action_distribution(inputs).entropy().mean()
        return loss

    def critic_loss(self, inputs: Tensor, targets: Tensor) -> Tensor:
        return mse_loss(self.net.critics.forward(inputs), targets.T[:, None])

    @torch.no_grad()
    def prepare(self, rollout: Rollout) -> Batch:
        net = self.net
        inputs = net.inputs(self.rows(rollout.observations))
        values = net.values(inputs).cpu().numpy().reshape(rollout.rewards.shape)
        # Within an episode, a step's successor is the next step's observation.
        next_values, apart = np.roll(values, -1, axis=0), rollout.ends.copy()
        apart[-1] = True
        next_values[apart] = net.values(net.inputs(self.rows(rollout.successors[apart][None]))).cpu().numpy()
        given, usual = self.config.lambda_, usual_gae(self.multipliers.episode_length)
        estimates = advantages(rollout, values, next_values, usual if given is None else given)
        returns = self.rows(estimates + values)
        centred = self.rows((estimates - estimates.mean(axis=(0, 1))) * rollout.weights)
        net.returns.update(returns)
        net.advantages.update(centred)
        actions = self.rows(rollout.actions)
        actions = actions.float() if actions.is_floating_point() else actions
        return Batch(inputs, actions, net.log_probability(inputs, actions), returns, centred)

    def minibatches(self, *columns: Tensor) -> Iterator[tuple[Tensor, ...]]:
        """Shuffle the rows for each epoch, and cut this learner's share into minibatches."""
        steps = len(columns[0])
        count = max(steps // max(self.config.minibatch_size, self.peers), 1)
        for _ in range(self.config.num_epochs):
            order = self.share(torch.randperm(steps, generator=self.generator, device=self._device))
            # Each column stays contiguous, which is how the networks read them.
            shuffled = (column.t().index_select(-1, order).t() for column in columns)
            yield from zip(*(column.tensor_split(count) for column in shuffled), strict=True)


class LagrangianPPOConfig(ConstrainedConfig):
    def __init__(self, algo_class: type | None = None):
        super().__init__(algo_class or LagrangianPPO)

    def get_default_learner_class(self) -> type[ArrayLearner]:
        return PPOLearner


class LagrangianPPO(ConstrainedAlgorithm):
    config_class = LagrangianPPOConfig
