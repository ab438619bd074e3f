"""A model of any fixed-base PyBullet body, with its collision geometry."""

from safe_filters.robot.robot import Robot

__all__ = ["Robot"]
