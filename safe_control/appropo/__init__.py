"""Mixtures of policies whose returns lie in a convex set."""

from safe_control.appropo.exact import ExactOracle
from safe_control.appropo.game import Approach, appropo
from safe_control.appropo.learning import RLlibOracle
from safe_control.appropo.oracle import Oracle, Response

__all__ = ["Approach", "ExactOracle", "Oracle", "RLlibOracle", "Response", "appropo"]
