"""A robot's true margins, for costs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from safe_filters.arrays import Floats
from safe_filters.compiling import direct
from safe_filters.model import Constraint, Gauge
from safe_filters.robot.binding import Binding
from safe_filters.robot.measuring import measure

if TYPE_CHECKING:
    from safe_filters.robot.robot import Robot

_measure = direct(measure)


class RobotGauge(Gauge):
    def __init__(self, robot: "Robot", constraints: Sequence[Constraint]):
        self._robot, self._constraints = robot, constraints
        self._bind()

    def _bind(self) -> None:
        self._binding = Binding(self._robot, self._constraints)
        self._path = self._binding.new_path(1, 0)
        self._needs_actions = bool((self._binding.scene.rates["frame"] < 0).any())
        self.names = self._binding.names

    def __call__(self, states: Floats, actions: Floats | None = None) -> Floats:
        if actions is None and self._needs_actions:
            raise ValueError("a power limit is measured from the actions: pass them with the states")
        if self._binding.probe is not self._robot.probe:  # the robot was read anew
            self._bind()
        self._binding.update(self._path)
        margins = np.empty((len(states), len(self.names)))
        states = np.ascontiguousarray(states, np.float64)
        given = states if actions is None else np.ascontiguousarray(actions, np.float64)
        if states.shape[1:] != (self._robot.state_size,) or len(given) != len(states):
            raise ValueError(f"states must have shape (k, {self._robot.state_size}), got {states.shape}")
        _measure(self._robot.tree.joints, self._binding.scene, self._path, states, given, margins)
        for name, margin in self._binding.functions:
            margins[:, name] = np.minimum(margins[:, name], [margin(state).min() for state in states])
        return margins
