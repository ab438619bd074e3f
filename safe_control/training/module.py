"""The RLModules: an actor, its observation normaliser, and a critic for each head."""

import math
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.torch import TorchRLModule
from torch import Tensor, nn

from safe_control.policy import LOG_STD_RANGE, OBSERVATION_CLIP, Policy
from safe_control.training.networks import Moments, Stack, gaussian_log_density


class Actor(TorchRLModule):
    """What every algorithm's module has. `model_config` holds hidden, heads, initial_std and threshold_range."""

    observation_space: Any
    action_space: Any
    model_config: Any
    actor: Stack
    distribution: Any

    def setup(self) -> None:
        self.width = self.observation_space.shape[0]
        self.action_size = gym.spaces.flatdim(self.action_space)
        self.observed = Moments(self.width)

    def stack(self, count: int, inputs: int, outputs: int, last_gain: float) -> Stack:
        sizes = [inputs, *self.model_config["hidden"], outputs]
        return Stack(count, sizes, self.model_config["activation"], last_gain)

    def keep_in_range(self) -> None:
        """Bring the parameters back to where `Policy` reads them unchanged."""

    def inputs(self, observations: Tensor) -> Tensor:
        return self.observed.standardise(observations).clamp_(-OBSERVATION_CLIP, OBSERVATION_CLIP)

    def actor_layers(self) -> list[tuple[Tensor, Tensor]]:
        """The layers that give `Policy`'s outputs."""
        return [(weight[0].T, bias[0, :, 0]) for weight, bias in self.actor.layers]

    def _forward(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
        """RLlib's own entry point, for flat observations."""
        values = self.inputs(batch[Columns.OBS])
        for index, (weight, bias) in enumerate(self.actor_layers()):
            values = (getattr(torch, self.actor.activation)(values) if index else values) @ weight + bias
        return {Columns.ACTION_DIST_INPUTS: values}

    def get_state(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        """Unlike RLlib's own, this keeps the normalisers in double precision."""
        return {name: tensor.cpu().numpy().copy() for name, tensor in self.state_dict().items()}

    def set_state(self, state: dict[str, Any]) -> None:
        self.load_state_dict({name: torch.tensor(array) for name, array in state.items()})

    def adopt_actor(self, state: dict[str, Any]) -> None:
        own, parts = self.get_state(), ("actor.", "log_std", "observed.")
        mine, theirs = ({k: v for k, v in each.items() if k.startswith(parts)} for each in (own, state))
        if {k: v.shape for k, v in mine.items()} != {k: v.shape for k, v in theirs.items()}:
            raise ValueError("cannot start from that run: its policy has another shape")
        self.set_state(own | theirs)

    def policy(self) -> Policy:
        """A NumPy copy of the present actor."""
        space = self.action_space
        discrete = isinstance(space, gym.spaces.Discrete)
        weights, biases = (
            [_array(part) for part in parts] for parts in zip(*self.actor_layers(), strict=True)
        )
        return Policy(
            self.distribution,
            weights,
            biases,
            _array(self.observed.mean),
            _array(self.observed.std),
            np.array(space.start) if discrete else space.low,
            np.array(space.start + space.n - 1) if discrete else space.high,
            self.actor.activation,  # type: ignore[arg-type]
            self.model_config["threshold_range"],
        )


class ActorCritic(Actor):
    """A categorical actor, or a Gaussian one whose spread is the same in every state, and value critics."""

    def setup(self) -> None:
        super().setup()
        heads = self.model_config["heads"]
        discrete = isinstance(self.action_space, gym.spaces.Discrete)
        self.distribution = "categorical" if discrete else "gaussian"
        self.actor = self.stack(1, self.width, self.action_size, last_gain=0.01)
        if not discrete:
            self.log_std = nn.Parameter(
                torch.full((self.action_size, 1), math.log(self.model_config["initial_std"]))
            )
        self.critics = self.stack(heads, self.width, 1, last_gain=0.0)
        self.returns = Moments(heads, memory=0.9)
        self.advantages = Moments(heads, memory=0.8)

    def actor_parameters(self) -> list[nn.Parameter]:
        return [*self.actor.parameters(), *([self.log_std] if self.distribution == "gaussian" else [])]

    def actor_layers(self) -> list[tuple[Tensor, Tensor]]:
        *layers, (weight, bias) = super().actor_layers()
        if self.distribution == "gaussian":
            weight, bias = (
                torch.cat([weight, torch.zeros_like(weight)], 1),
                torch.cat([bias, self.log_std[:, 0]]),
            )
        return [*layers, (weight, bias)]

    def values(self, inputs: Tensor) -> Tensor:
        """Each head's value in its own units, (batch, heads)."""
        scale = self.returns.variance.sqrt()  # 0 while a head has seen nothing, whatever its units
        return self.critics(inputs)[:, 0].T * scale + self.returns.mean

    def log_probability(self, inputs: Tensor, actions: Tensor) -> Tensor:
        outputs = self.actor.forward(inputs).squeeze(0)
        if self.distribution == "categorical":
            return outputs.log_softmax(0).gather(0, actions[None]).squeeze(0)
        return gaussian_log_density((actions.T - outputs) / self.log_std.exp(), self.log_std)

    def action_distribution(self, inputs: Tensor) -> torch.distributions.Distribution:
        outputs = self.actor(inputs)[0].T
        if self.distribution == "categorical":
            return torch.distributions.Categorical(logits=outputs, validate_args=False)
        normal = torch.distributions.Normal(outputs, self.log_std.exp().T, validate_args=False)
        return torch.distributions.Independent(normal, 1)

    def keep_in_range(self) -> None:
        if self.distribution == "gaussian":
            self.log_std.data.clamp_(*LOG_STD_RANGE)


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().cpu().numpy().astype(np.float64)
