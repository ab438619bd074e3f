"""Models made from users' own dynamics."""

from safe_filters.dynamics.backup import Backup
from safe_filters.dynamics.model import Dynamics

__all__ = ["Backup", "Dynamics"]
