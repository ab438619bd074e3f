"""Finite constrained MDPs, and their exact answers."""

from safe_control.cmdp.arrays import from_arrays, from_toy_text
from safe_control.cmdp.env import CMDPEnv
from safe_control.cmdp.evaluation import evaluate, stationary
from safe_control.cmdp.file import from_dict, load
from safe_control.cmdp.problem import CMDP
from safe_control.cmdp.solution import Solution
from safe_control.cmdp.solving import solve

__all__ = [
    "CMDP",
    "CMDPEnv",
    "Solution",
    "evaluate",
    "from_arrays",
    "from_dict",
    "from_toy_text",
    "load",
    "solve",
    "stationary",
]
