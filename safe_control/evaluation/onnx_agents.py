"""Agents that run in ONNX Runtime."""

from collections.abc import Iterator, Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from safe_control.evaluation.agents import Agent, flatten_all
from safe_control.extras import optional

TYPES = {"tensor(float)": "float32", "tensor(double)": "float64"}


def open_session(model: bytes) -> Any:
    runtime = optional("onnxruntime", "safe-control[onnx]")
    runtime.disable_telemetry_events()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    try:
        return runtime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no narrower class
        raise ValueError(f"not a usable ONNX model: {str(error).splitlines()[0]}") from None


class OnnxAgent(Agent):
    """Anyone's model. Its input is a batch of observations, or it has an input for each key of a Dict.

    Its output named `action`, or else its first, holds actions, or scores of discrete actions.
    """

    def __init__(self, model: bytes, env: gym.Env):
        self.session, self.env = open_session(model), env
        self.inputs = self.session.get_inputs()
        outputs = [output.name for output in self.session.get_outputs()]
        self.output = "action" if "action" in outputs else outputs[0]
        names = [each.name for each in self.inputs]
        self.by_key = set(names) <= set(getattr(env.observation_space, "keys", tuple)())
        if len(names) > 1 and not self.by_key:
            raise ValueError(f"the model's inputs {names} are not the keys of {env.observation_space}")
        if isinstance(self.inputs[0].shape[0], int):
            self.width = 1

    def act(self, observations: Sequence[Any], memories: Sequence[Any]) -> np.ndarray:
        feed = {each.name: self._batch(each, observations) for each in self.inputs}
        outputs = self.session.run([self.output], feed)[0].reshape(len(observations), -1)
        space: Any = self.env.action_space
        if isinstance(space, gym.spaces.Discrete) and outputs.shape[1] == space.n:
            return outputs.argmax(axis=1) + space.start
        if outputs.shape[1] != np.prod(space.shape):
            raise ValueError(f"the model gives {outputs.shape[1]} numbers, which is no action in {space}")
        actions = outputs.reshape(-1, *space.shape).astype(space.dtype)
        return actions.clip(space.low, space.high) if isinstance(space, gym.spaces.Box) else actions

    def _batch(self, port: Any, observations: Sequence[Any]) -> np.ndarray:
        space = self.env.observation_space
        if self.by_key:
            batch = np.array([each[port.name] for each in observations])
        elif space.shape is not None and len(port.shape) == 1 + len(space.shape):
            batch = np.array(observations)
        else:
            batch = flatten_all(space, observations)
        sizes = zip(port.shape, batch.shape, strict=False)
        if len(port.shape) != batch.ndim or any(isinstance(size, int) and size != got for size, got in sizes):
            raise ValueError(
                f"the model takes {port.name} of shape {port.shape}; the env gives {batch.shape}"
            )
        return batch.astype(TYPES.get(port.type, port.type.removeprefix("tensor(").rstrip(")")))


class SamplerAgent(Agent):
    """An exported policy that samples its actions. `noise` names the Generator's method that it draws by."""

    def __init__(self, model: bytes, noise: str, deterministic: bool, env: gym.Env):
        self.session, self.space = open_session(model), env.observation_space
        self.noise, self.scale = noise, float(not deterministic)
        inputs, self.size = (port.shape[1] for port in self.session.get_inputs())
        if inputs != gym.spaces.flatdim(self.space):
            raise ValueError(f"the policy takes {inputs} inputs, not {gym.spaces.flatdim(self.space)}")

    def begin(self, rng: np.random.Generator) -> Iterator[np.ndarray]:
        while True:
            yield self.scale * getattr(rng, self.noise)(size=self.size)

    def act(self, observations: Sequence[Any], memories: Sequence[Any]) -> np.ndarray:
        feed = {"observation": flatten_all(self.space, observations), "noise": list(map(next, memories))}
        return self.session.run(None, {name: np.asarray(rows, np.float32) for name, rows in feed.items()})[0]
