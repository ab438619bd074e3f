"""How far errors in the links' masses can move the joint speeds within one control period.

Each link is made lighter in turn. The sizes of the changes add up to a first-order bound for every
combination of errors, and the same sum over the slopes tells the QP how that bound depends on the plan.
"""

import numpy as np

from safe_filters.arrays import Floats
from safe_filters.robot.stepping import roll_out
from safe_filters.robot.tables import Path, Tree, new_path, new_work


class MassSpread:
    def __init__(self, tree: Tree, mass_error: float, plan_size: int):
        self._count, self._samples = len(tree.joints), tree.engine["substeps"][0] + 1
        self._work = new_work(self._count)
        # Errors in several links can multiply.
        self._allowance = 1 / (1 - mass_error)
        self._trees = [tree]
        for index in np.flatnonzero(tree.parts["mass"] + tree.parts["inertia"].sum(axis=(1, 2))):
            parts = tree.parts.copy()
            parts["mass"][index] *= 1 - mass_error
            parts["inertia"][index] *= 1 - mass_error
            self._trees.append(tree._replace(parts=parts))
        self._scratch = new_path(self._samples, self._count, plan_size)

    def add_to(self, path: Path, plan: Floats) -> None:
        """Add the bound to `path.errors`, and set its slopes, for a plan from the path's first state."""
        scratch, speeds, slopes = self._scratch, [], []
        scratch.states[0], scratch.poses[:, 0] = path.states[0], path.poses[0, 0]
        for tree in self._trees:
            roll_out(tree, scratch, self._work, plan, 1, False)
            speeds.append(scratch.states[:, self._count :].copy())
            slopes.append(scratch.slopes[:, self._count :].copy())
        changes = np.subtract(speeds[1:], speeds[0])
        turns = np.sign(changes)[..., None] * np.subtract(slopes[1:], slopes[0])
        path.errors[: self._samples] += self._allowance * abs(changes).sum(axis=0)
        path.error_slopes[: self._samples] = self._allowance * turns.sum(axis=0)
