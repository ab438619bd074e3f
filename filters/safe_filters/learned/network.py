"""The fitted model of the margins, in NumPy, and its file."""

import json
import os
import tempfile
from dataclasses import dataclass, fields
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from safe_filters.arrays import Floats, finite

FORMAT, VERSION = "safe_filters.LearnedFilter", "1"


class HeldOutError(NamedTuple):
    """How far one margin's prediction was off, in its own units, on steps that were not fitted."""

    rms: float
    worst: float  # the most by which a prediction was too optimistic


@dataclass(frozen=True)
class MarginNetwork:
    """Predicts c margins a step ahead, from n observed numbers s and m actions a, with h hidden units:

    next_margins = margins + d(s) + G(s) @ a,   [G d] = output @ tanh(hidden @ s + hidden_bias) + output_bias
    """

    names: tuple[str, ...]
    hidden: Floats  # (h, n)
    hidden_bias: Floats  # (h,)
    output: Floats  # (c, m + 1, h)
    output_bias: Floats  # (c, m + 1)
    low: Floats  # (m,)
    high: Floats  # (m,)
    spread: Floats  # (c,): the size of a margin's typical change in one step
    errors: Floats  # (c, 2): each margin's `HeldOutError`

    def __call__(self, observation: Floats) -> Floats:
        """Return [G d], shape (c, m + 1)."""
        return self.output @ np.tanh(self.hidden @ observation + self.hidden_bias) + self.output_bias


def save_network(path: Path, network: MarginNetwork, clearance: Floats) -> None:
    """Write a new safetensors file, whole or not at all."""
    if path.exists():
        raise FileExistsError(f"{path} exists, and a filter is never saved over a file")
    arrays = {field.name: getattr(network, field.name) for field in fields(network)[1:]} | {
        "clearance": clearance
    }
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    metadata = {"format": FORMAT, "version": VERSION, "names": json.dumps(network.names)}
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        partial = Path(folder, path.name)
        partial.write_bytes(safetensors.numpy.save(arrays, metadata))
        partial.replace(path)


def load_network(path: Path) -> tuple[MarginNetwork, Floats]:
    """Read what `save_network` wrote."""
    try:
        with safetensors.safe_open(os.fspath(path), "numpy") as file:
            metadata = file.metadata() or {}
            if (metadata["format"], metadata["version"]) != (FORMAT, VERSION):
                found = f"{metadata['format']} version {metadata['version']}"
                raise ValueError(f"it holds {found}, and this release reads {FORMAT} version {VERSION}")
            names = tuple(map(str, json.loads(metadata["names"])))
            (h, n), (m,), c = file.get_tensor("hidden").shape, file.get_tensor("low").shape, len(names)
            shapes: dict[str, tuple[int, ...]] = {
                "hidden": (h, n),
                "hidden_bias": (h,),
                "output": (c, m + 1, h),
                "output_bias": (c, m + 1),
            }
            shapes |= {"low": (m,), "high": (m,), "spread": (c,), "errors": (c, 2), "clearance": (c,)}
            arrays = {name: finite(file.get_tensor(name), name, shape) for name, shape in shapes.items()}
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"{path} cannot be read as a learned filter: {cause}") from None
    clearance = arrays.pop("clearance")
    return MarginNetwork(names, **arrays), clearance
