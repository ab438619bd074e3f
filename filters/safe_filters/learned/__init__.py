"""A safety layer learned from logged transitions, for envs with no model."""

from safe_filters.learned.layer import LearnedFilter
from safe_filters.learned.network import HeldOutError
from safe_filters.learned.transitions import Transitions, collect_transitions

__all__ = ["HeldOutError", "LearnedFilter", "Transitions", "collect_transitions"]
