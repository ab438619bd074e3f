"""How far errors in the links' masses can move the joint speeds within one control period.

Each link is made lighter in turn, and each motor weaker. The changes add up to a first-order bound for every
combination of errors, and the same sum over the slopes tells the QP how that bound depends on the plan.
"""

import numpy as np

from safe_filters.arrays import Floats, Ints
from safe_filters.pickling import WritableArrays
from safe_filters.robot.stepping import roll_out
from safe_filters.robot.tables import TORQUE, Path, Tree, new_path, new_work


class MassSpread(WritableArrays):
    def __init__(self, tree: Tree, mass_error: float, pushes: Floats, plan_size: int):
        """`pushes` bounds the torque that an outside force puts on each joint."""
        self._count, self._samples = len(tree.joints), tree.engine["substeps"][0] + 1
        self._work = new_work(self._count)
        # Errors in several links can multiply.
        self._allowance = 1 / (1 - mass_error)
        links = np.flatnonzero(mass_error * (tree.parts["mass"] + tree.parts["inertia"].sum(axis=(1, 2))))
        self._trees = [tree, *(_lightened(tree, int(link), 1 - mass_error) for link in links)]
        # Errors together can saturate a motor that none saturates alone: its link heavy, those before it light.
        for motor in np.flatnonzero(tree.joints["mode"] > TORQUE):
            joints = tree.joints.copy()
            joints["effort"][motor] -= pushes[motor]
            joints["effort"][motor] *= (1 - mass_error) / (1 + mass_error)
            self._trees.append(tree._replace(joints=joints))
        self._scratch = new_path(self._samples, self._count, plan_size)

    def add_to(self, path: Path, plan: Floats, motor_order: Ints) -> None:
        """Add the bound to `path.errors`, and set its slopes, for a plan from the path's first state."""
        scratch, speeds, slopes = self._scratch, [], []
        scratch.states[0], scratch.poses[:, 0] = path.states[0], path.poses[0, 0]
        for tree in self._trees:
            tree.joints["visited"] = motor_order
            roll_out(tree, scratch, self._work, plan, 1, False)
            speeds.append(scratch.states[:, self._count :].copy())
            slopes.append(scratch.slopes[:, self._count :].copy())
        changes = np.subtract(speeds[1:], speeds[0])
        turns = np.sign(changes)[..., None] * np.subtract(slopes[1:], slopes[0])
        path.errors[: self._samples] += self._allowance * abs(changes).sum(axis=0)
        path.error_slopes[: self._samples] = self._allowance * turns.sum(axis=0)


def _lightened(tree: Tree, link: int, factor: float) -> Tree:
    parts = tree.parts.copy()
    parts["mass"][link] *= factor
    parts["inertia"][link] *= factor
    return tree._replace(parts=parts)
