"""Ray unpickles arrays into read-only memory, but filters write to theirs."""

from typing import Any

import numpy as np


class WritableArrays:
    """On unpickling, copies the read-only arrays among the attributes, and in their lists and named tuples."""

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update({name: _writable(value) for name, value in attributes.items()})


def _writable(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value if value.flags.writeable else value.copy()
    if isinstance(value, list):
        return [_writable(item) for item in value]
    if isinstance(value, tuple) and hasattr(value, "_make"):
        items = [_writable(item) for item in value]
        return value if all(new is old for new, old in zip(items, value, strict=True)) else value._make(items)
    return value
