"""A trained policy in NumPy alone. It loads without torch, Ray or pickle."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from safe_control.files import PathLike
from safe_control.tensors import read_tensors, write_tensors

Floats = NDArray[np.float64]
OBSERVATION_CLIP = 10.0
LOG_STD_RANGE = (-7.0, 2.0)


def normalise(observations: ArrayLike, mean: Floats, std: Floats) -> Floats:
    """Return the network's input for flat observations (..., d)."""
    return ((np.asarray(observations) - mean) / std).clip(-OBSERVATION_CLIP, OBSERVATION_CLIP)


@dataclass(frozen=True)
class Policy:
    """A network of layers x @ weights[i] + biases[i], with `activation` between them.

    It reads observations flattened by `gymnasium.spaces.flatten`, and its last layer gives:
    - `gaussian`: [mean, log std] of u; the action is centre + radius u, clipped to [low, high]
    - `squashed`: the same, with tanh(u) in place of u
    - `categorical`: logits; the action is low + the index drawn

    `low` and `high` have the action's shape. A policy with a `threshold_range` takes the limit of
    its conditioned constraint as a last input: choose one with `at`.
    """

    distribution: Literal["gaussian", "squashed", "categorical"]
    weights: list[Floats]
    biases: list[Floats]
    observation_mean: Floats
    observation_std: Floats
    low: NDArray[Any]
    high: NDArray[Any]
    activation: Literal["tanh", "relu"] = "tanh"
    threshold_range: list[float] | None = None

    @property
    def noise_size(self) -> int:
        """How many random numbers one action takes."""
        return len(self.biases[-1]) if self.distribution == "categorical" else self.low.size

    def noise(self, rng: np.random.Generator, *shape: int) -> Floats:
        """Draw the noise for `shape` actions, as an array (*shape, noise_size)."""
        draw = rng.gumbel if self.distribution == "categorical" else rng.standard_normal
        return draw(size=(*shape, self.noise_size))

    def act(self, observations: ArrayLike, noise: ArrayLike = 0.0) -> NDArray[Any]:
        """Map flat observations (n, d) and noise (n, noise_size) to n actions. Zero noise gives the mode."""
        return self.to_actions(self.draw(observations, noise))

    def outputs(self, observations: ArrayLike) -> Floats:
        """Return the last layer's values."""
        width = np.shape(observations)[-1]
        if width != len(self.observation_mean):
            raise ValueError(f"the policy takes {len(self.observation_mean)} inputs, not {width}")
        values = normalise(observations, self.observation_mean, self.observation_std)
        values = values.astype(np.promote_types(self.weights[0].dtype, np.float32), copy=False)
        for weight, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            values = values @ weight + bias
            values = np.tanh(values) if self.activation == "tanh" else np.maximum(values, 0.0)
        return values @ self.weights[-1] + self.biases[-1]

    def draw(self, observations: ArrayLike, noise: ArrayLike) -> NDArray[Any]:
        """Return samples in the network's own units: u or tanh(u), (n, m), or indices, (n,)."""
        outputs = self.outputs(observations)
        if self.distribution == "categorical":
            return (outputs + np.asarray(noise)).argmax(axis=-1)
        mean, log_std = outputs[..., : self.low.size], outputs[..., self.low.size :]
        samples = mean + np.exp(log_std.clip(*LOG_STD_RANGE)) * np.asarray(noise)
        return np.tanh(samples) if self.distribution == "squashed" else samples

    def scaling(self) -> tuple[Floats, Floats]:
        """Return the actions' centre and radius, (m,) each. An unbounded action is not scaled."""
        bounded = np.isfinite(self.low) & np.isfinite(self.high)
        low, high = np.where(bounded, self.low, -1.0).ravel(), np.where(bounded, self.high, 1.0).ravel()
        return (high + low) / 2, (high - low) / 2

    def to_actions(self, samples: NDArray[Any]) -> NDArray[Any]:
        """Turn the samples of `draw` into actions of the env's shape and type."""
        if self.distribution == "categorical":
            return samples + self.low
        centre, radius = self.scaling()
        actions = (centre + radius * samples).reshape(*samples.shape[:-1], *self.low.shape)
        return actions.astype(self.low.dtype).clip(self.low, self.high)

    def in_single_precision(self) -> Self:
        """Return a copy with float32 layers, as in the learner, which draws actions sooner."""
        weights, biases = ([each.astype(np.float32) for each in part] for part in (self.weights, self.biases))
        return replace(self, weights=weights, biases=biases)  # type: ignore[arg-type]

    def at(self, threshold: float) -> Self:
        """Return the ordinary policy that a threshold-conditioned one is at this limit."""
        if self.threshold_range is None:
            raise ValueError("this policy was not conditioned on a threshold")
        if not self.threshold_range[0] <= threshold <= self.threshold_range[1]:
            raise ValueError(f"the threshold {threshold} is outside the trained range {self.threshold_range}")
        value = normalise([threshold], self.observation_mean[-1:], self.observation_std[-1:])
        return replace(
            self,
            weights=[self.weights[0][:-1], *self.weights[1:]],
            biases=[self.biases[0] + value * self.weights[0][-1], *self.biases[1:]],
            observation_mean=self.observation_mean[:-1],
            observation_std=self.observation_std[:-1],
            threshold_range=None,
        )

    def save(self, path: PathLike) -> None:
        write_tensors(path, "policy", vars(self))

    @classmethod
    def load(cls, path: PathLike) -> Self:
        return cls(**read_tensors(path, "policy"))
