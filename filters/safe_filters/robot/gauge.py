"""A robot's true margins, for costs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from safe_filters.arrays import Floats
from safe_filters.model import Constraint, Gauge
from safe_filters.robot.binding import Binding
from safe_filters.robot.measuring import measure

if TYPE_CHECKING:
    from safe_filters.robot.robot import Robot


class RobotGauge(Gauge):
    def __init__(self, robot: "Robot", constraints: Sequence[Constraint]):
        self._robot = robot
        self._binding = Binding(robot, constraints)
        self._path = self._binding.new_path(1, 0)
        self._needs_actions = bool((self._binding.scene.rates["frame"] < 0).any())
        self.names = self._binding.names

    def __call__(self, states: Floats, actions: Floats | None = None) -> Floats:
        if actions is None and self._needs_actions:
            raise ValueError("a power limit is measured from the actions: pass them with the states")
        self._binding.update(self._path)
        margins = np.empty((len(states), len(self.names)))
        given = states if actions is None else actions
        measure(self._robot.tree.joints, self._binding.scene, self._path, states, given, margins)
        for name, margin in self._binding.functions:
            margins[:, name] = np.minimum(margins[:, name], [margin(state).min() for state in states])
        return margins
