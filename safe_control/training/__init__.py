"""Constrained training with RLlib. Ray and torch load only when training starts or a class is used."""

import importlib
from typing import Any

from safe_control.training.cluster import map_over_ray
from safe_control.training.experiments import check, train, train_many

ALGORITHMS = {
    "ppo": "LagrangianPPO",
    "rcpo": "RCPO",
    "cpo": "CPO",
    "sac": "LagrangianSAC",
    "value_constrained": "ValueConstrained",
}
_MODULES = {
    **{name + suffix: module for module, name in ALGORITHMS.items() for suffix in ("", "Config")},
    "SafetyMetrics": "stock",
}
__all__ = ["check", "map_over_ray", "train", "train_many", *_MODULES]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
