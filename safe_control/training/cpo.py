"""CPO (Achiam et al., 2017), for any number of constraints. Each step x solves

    maximise g_0 . x   subject to   g_i . x >= excess_i   and   x' F x / 2 <= trust_region

where g_i is the gradient of head i's episode measure and F the policy's Fisher matrix. When no step keeps
every constraint, the step that comes nearest is taken.
"""

from collections.abc import Callable

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.sparse.linalg import LinearOperator, cg
from torch import Tensor

from safe_control.policy import Floats
from safe_control.training.algorithm import ConstrainedAlgorithm
from safe_control.training.ppo import Batch, LagrangianPPOConfig, PPOLearner
from safe_control.training.sampler import Rollout

DAMPING = 0.05
CONJUGATE_STEPS = 10
SHORTFALL_PRICE = 20.0  # of a missed constraint against the objective, each in units of its best step


def best_step(gram: Floats, needed: Floats, radius: float) -> Floats:
    """Return the weights a of the step x = sum of a_i F^-1 g_i, given gram[i, j] = g_i' F^-1 g_j.

    It maximises g_0 . x with g_i . x >= needed[i - 1] and x' F x <= radius^2.
    """
    lengths = np.sqrt(np.maximum(np.diag(gram), 1e-300))
    values, vectors = np.linalg.eigh(gram / lengths / lengths[:, None])
    kept = values > 1e-6
    if not kept.any():
        return np.zeros(len(gram))
    # In the coordinates y, the trust region is the unit ball and each gradient is a unit vector.
    units, size = vectors[:, kept] * np.sqrt(values[kept]), kept.sum()
    floors = np.clip(needed / (lengths[1:] * radius), -1.0, 1.0)
    prices = np.concatenate([-units[0], np.full(len(floors), SHORTFALL_PRICE)])
    answer = minimize(
        lambda z: (prices @ z, prices),
        np.concatenate([np.zeros(size), np.maximum(floors, 0.0)]),
        jac=True,
        method="SLSQP",
        bounds=[(-1, 1)] * size + [(0, None)] * len(floors),
        constraints={
            "type": "ineq",
            "fun": lambda z: np.append(units[1:] @ z[:size] + z[size:] - floors, 1 - z[:size] @ z[:size]),
        },
    ).x[:size]
    weights = radius * (vectors[:, kept] / np.sqrt(values[kept])) @ answer / lengths
    return np.where(np.diag(gram) > 0, weights, 0.0)


class CPOLearner(PPOLearner):
    def improve(self, rollout: Rollout) -> None:
        batch = self.prepare(rollout)
        self.step_actor(batch)
        for inputs, targets in self.minibatches(batch.inputs, self.net.returns.standardise(batch.returns)):
            self.descend(self.critic_loss, inputs, targets)

    def step_actor(self, batch: Batch) -> None:
        net, parameters = self.net, self.net.actor_parameters()
        scale = net.advantages.std
        ratio = (net.log_probability(batch.inputs, batch.actions) - batch.log_probabilities).exp()
        gains = (ratio[:, None] * (batch.advantages / scale).float()).mean(0)
        gradients = np.stack([_gradient(gain, parameters).detach().cpu().double().numpy() for gain in gains])

        region = self.trust_region(parameters, batch.inputs)
        fisher = _hessian(region.divergence, parameters)
        natural = np.stack([cg(fisher, each, maxiter=CONJUGATE_STEPS)[0] for each in gradients])
        curvature = natural @ np.stack([fisher @ each for each in natural]).T
        # A gain is a mean over steps, and most measures are sums over an episode.
        steps = [1 if each.measure == "mean" else self.multipliers.episode_length for each in self.enforced]
        needed = self.multipliers.excess[0] / steps / scale[1:].cpu().numpy()
        step = best_step((curvature + curvature.T) / 2, needed, np.sqrt(2 * region.limit)) @ natural
        region.move(batch.inputs.new_tensor(step))


def _gradient(value: Tensor, parameters: list[Tensor], create_graph: bool = False) -> Tensor:
    parts = torch.autograd.grad(value, parameters, retain_graph=True, create_graph=create_graph)
    return torch.cat([part.ravel() for part in parts])


def _hessian(function: Callable[[], Tensor], parameters: list[Tensor]) -> LinearOperator:
    slope = _gradient(function(), parameters, create_graph=True)

    def product(vector: Floats) -> Floats:
        return _gradient(slope @ slope.new_tensor(vector), parameters).cpu().numpy() + DAMPING * vector

    return LinearOperator((len(slope),) * 2, product, dtype=np.float64)


class CPOConfig(LagrangianPPOConfig):
    name = "cpo"

    def __init__(self, algo_class: type | None = None):
        super().__init__(algo_class or CPO)

    def get_default_learner_class(self) -> type[CPOLearner]:
        return CPOLearner


class CPO(ConstrainedAlgorithm):
    config_class = CPOConfig
    has_multipliers = False
