"""A trained policy as an ONNX graph, from raw observation to the env's action."""

from typing import Any

import numpy as np
from onnx import TensorProto, checker, helper, numpy_helper

from safe_control.policy import LOG_STD_RANGE, OBSERVATION_CLIP, Policy

OPSET, IR_VERSION = 17, 8


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, operator: str, *inputs: Any, name: str = "", **attributes: Any) -> str:
        """Add a node and return its output's name. An input is such a name, or a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        name = name or f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [name], **attributes))
        return name

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(np.float64 if array.dtype.kind == "f" else np.int64)
        self.constants.append(numpy_helper.from_array(array, f"constant_{len(self.constants)}"))
        return self.constants[-1].name


def to_onnx(policy: Policy, sampling: bool) -> bytes:
    """Inputs are float32: `observation` (n, d) and, if `sampling`, `noise` (n, k). The output is `action`.

    The arithmetic is in float64, as the policy's own is.
    """
    graph = _Graph()
    outputs = _network(graph, policy, graph.add("Cast", "observation", to=TensorProto.DOUBLE))
    noise = graph.add("Cast", "noise", to=TensorProto.DOUBLE) if sampling else None
    if policy.distribution == "categorical":
        index = graph.add(
            "ArgMax", graph.add("Add", outputs, noise) if noise else outputs, axis=1, keepdims=0
        )
        action = graph.add("Add", index, policy.low)
    else:
        action = _continuous_action(graph, policy, outputs, noise)
    kind = helper.np_dtype_to_tensor_dtype(policy.low.dtype)
    graph.add("Cast", action, to=kind, name="action")

    widths = {"observation": len(policy.observation_mean)} | (
        {"noise": policy.noise_size} if sampling else {}
    )
    inputs = [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["n", size]) for name, size in widths.items()
    ]
    output = helper.make_tensor_value_info("action", kind, ["n", *policy.low.shape])
    model = helper.make_model(
        helper.make_graph(graph.nodes, "policy", inputs, [output], graph.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="safe-control",
    )
    checker.check_model(model, full_check=True)
    return model.SerializeToString()


def _network(graph: _Graph, policy: Policy, values: str) -> str:
    values = graph.add("Div", graph.add("Sub", values, policy.observation_mean), policy.observation_std)
    values = graph.add("Clip", values, -OBSERVATION_CLIP, OBSERVATION_CLIP)
    for layer, (weight, bias) in enumerate(zip(policy.weights, policy.biases, strict=True)):
        if layer:
            values = graph.add(policy.activation.capitalize(), values)
        values = graph.add("Add", graph.add("MatMul", values, weight), bias)
    return values


def _continuous_action(graph: _Graph, policy: Policy, outputs: str, noise: str | None) -> str:
    size = policy.low.size
    sample = graph.add("Slice", outputs, [0], [size], [1])
    if noise:
        log_std = graph.add("Clip", graph.add("Slice", outputs, [size], [2 * size], [1]), *LOG_STD_RANGE)
        sample = graph.add("Add", sample, graph.add("Mul", graph.add("Exp", log_std), noise))
    if policy.distribution == "squashed":
        sample = graph.add("Tanh", sample)
    centre, radius = policy.scaling()
    action = graph.add("Add", graph.add("Mul", sample, radius), centre)
    action = graph.add("Reshape", action, [-1, *policy.low.shape])
    return graph.add("Min", graph.add("Max", action, policy.low.astype(float)), policy.high.astype(float))
