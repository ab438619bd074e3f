"""Optional dependencies."""

import importlib
from typing import Any


def optional(module: str, install: str) -> Any:
    """Import a module, or say what to install."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f"{error.name} is not installed: pip install '{install}'") from None
