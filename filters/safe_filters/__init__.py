"""Safety filters for robot simulations. Names load on first use, as cvxpy and Numba are slow to import."""

import importlib
from typing import Any

_MODULES = {
    "barrier": ["BarrierFilter"],
    "compiled": ["compile_problem"],
    "constraints": [
        "ActionConstraint",
        "AvoidBodies",
        "JointLimits",
        "KeepOutBox",
        "KeepOutHalfSpace",
        "KeepOutSphere",
        "Margin",
        "PowerLimit",
        "SelfCollision",
        "SpeedLimit",
        "ToolSpeedLimit",
        "Workspace",
    ],
    "costs": ["read_cost"],
    "dynamics": ["Backup", "Dynamics"],
    "filter": ["FilterResult", "SafetyFilter", "Status"],
    "learned": ["LearnedFilter", "Transitions", "collect_transitions"],
    "predictive": ["PredictiveFilter"],
    "robot": ["Robot"],
    "vector": ["VectorSafetyFilterWrapper"],
    "wrappers": ["CostWrapper", "SafetyFilterWrapper"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'safe_filters' has no attribute {name!r}")
    return getattr(importlib.import_module(f"safe_filters.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
