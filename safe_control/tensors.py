"""Nested data with NumPy arrays in one safetensors file, which cannot run code when it is read."""

import json
from typing import Any

import numpy as np
import safetensors.numpy

from safe_control.files import PathLike, write_atomically

FORMAT = 1


def write_tensors(path: PathLike, kind: str, data: Any) -> None:
    """Write JSON values and arrays atomically, labelled as a `kind` of file."""
    arrays: dict[str, np.ndarray] = {}

    def set_aside(array: Any) -> dict[str, str]:
        key = str(len(arrays))
        arrays[key] = np.array(array, order="C")
        return {"__array__": key}

    metadata = {"format": f"{kind} {FORMAT}", "data": json.dumps(data, default=set_aside)}
    write_atomically(path, safetensors.numpy.save(arrays, metadata))


def read_tensors(path: PathLike, kind: str) -> Any:
    """Read what `write_tensors` wrote."""
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            if metadata.get("format") != f"{kind} {FORMAT}":
                raise ValueError(f"{path} is not a safe-control {kind} of format {FORMAT}")
            return json.loads(
                metadata["data"],
                object_hook=lambda item: file.get_tensor(item["__array__"]) if "__array__" in item else item,
            )
    except safetensors.SafetensorError as error:
        raise ValueError(f"{path} is damaged or cut short: {error}") from None
