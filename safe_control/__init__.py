"""Train, compare, evaluate and export safe policies. Each command is a function of the same name here."""

import importlib
from typing import Any

_MODULES = {
    "compare": "comparison",
    "evaluate": "evaluation.evaluating",
    "export": "exporting",
    "frontier": "pareto",
    "load_export": "exported",
    "replay": "evaluation.counterexample",
    "report": "report.building",
    "search": "evaluation.searching",
    "solve": "cmdp.solving",
    "stress": "evaluation.sweeps",
    "train": "training",
}
__all__ = list(_MODULES)

# Python binds a subpackage's name on its first import only. Do that now, to leave the name to the function.
importlib.import_module("safe_control.report")
del globals()["report"]


def __getattr__(name: str) -> Any:
    """Import a function on first use, so that importing the package stays quick."""
    if name not in _MODULES:
        raise AttributeError(f"module 'safe_control' has no attribute {name!r}")
    return getattr(importlib.import_module(f"safe_control.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
