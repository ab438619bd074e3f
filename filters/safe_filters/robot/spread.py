"""How far what is unknown about a robot can move its joint speeds within one control period."""

import numpy as np

from safe_filters.arrays import Floats, Ints
from safe_filters.pickling import WritableArrays
from safe_filters.robot.probe import roll
from safe_filters.robot.tables import TORQUE, Path, Tree, new_path, new_work

OTHER_ORDERS, ORDER_ALLOWANCE = 12, 2.5
CLEAR_MATCH = 0.05  # of the other orders' usual miss


class Spread(WritableArrays):
    """Simulates a plan's first period on variants of a robot. The first tree is the nominal one."""

    def __init__(self, trees: list[Tree], plan_size: int):
        self._trees, self._count = trees, len(trees[0].joints)
        self._samples, self._work = trees[0].engine["substeps"][0] + 1, new_work(self._count)
        self._scratch = new_path(self._samples, self._count, plan_size)
        self._speeds = np.zeros((len(trees), self._samples, self._count))

    def _deviations(self, path: Path, plan: Floats) -> tuple[Floats, Floats]:
        """Return how far each variant's speeds are from the nominal ones, and the slopes of that."""
        scratch, slopes = self._scratch, []
        scratch.states[0], scratch.poses[:, 0] = path.states[0], path.poses[0, 0]
        for tree, speeds in zip(self._trees, self._speeds, strict=True):
            roll(tree, scratch, self._work, plan, 1, False)
            speeds[:] = scratch.states[:, self._count :]
            slopes.append(scratch.slopes[:, self._count :].copy())
        changes = self._speeds[1:] - self._speeds[0]
        return abs(changes), np.sign(changes)[..., None] * np.subtract(slopes[1:], slopes[0])


class MassSpread(Spread):
    """Each link is made lighter in turn, and each motor weaker.

    The changes add up to a first-order bound for every combination of errors.
    """

    def __init__(self, tree: Tree, mass_error: float, pushes: Floats, plan_size: int):
        """`pushes` bounds the torque that an outside force puts on each joint."""
        # Errors in several links can multiply.
        self._allowance = 1 / (1 - mass_error)
        links = np.flatnonzero(mass_error * (tree.parts["mass"] + tree.parts["inertia"].sum(axis=(1, 2))))
        trees = [tree, *(_lightened(tree, int(link), 1 - mass_error) for link in links)]
        # Errors together can saturate a motor that none saturates alone: its link heavy, those before it light.
        for motor in np.flatnonzero(tree.joints["mode"] > TORQUE):
            joints = tree.joints.copy()
            joints["effort"][motor] -= pushes[motor]
            joints["effort"][motor] *= (1 - mass_error) / (1 + mass_error)
            trees.append(tree._replace(joints=joints))
        super().__init__(trees, plan_size)

    def add_to(self, path: Path, plan: Floats, motor_order: Ints) -> None:
        """Add the bound to `path.errors`, and its slopes, for a plan from the path's first state."""
        for tree in self._trees:
            tree.joints["visited"] = motor_order
        deviations, slopes = self._deviations(path, plan)
        path.errors[: self._samples] += self._allowance * deviations.sum(axis=0)
        path.error_slopes[: self._samples] += self._allowance * slopes.sum(axis=0)


class OrderSpread(Spread):
    """The motor solver visits the joints in other orders than the inferred one, which may be wrong."""

    def __init__(self, tree: Tree, plan_size: int):
        rng, trees = np.random.default_rng(0), [tree]
        for _ in range(OTHER_ORDERS):
            trees.append(tree._replace(joints=tree.joints.copy()))
            trees[-1].joints["visited"] = rng.permutation(len(tree.joints))
        super().__init__(trees, plan_size)

    def add_to(self, path: Path, plan: Floats, motor_order: Ints) -> None:
        self._trees[0].joints["visited"] = motor_order
        path.errors[: self._samples] += ORDER_ALLOWANCE * self._deviations(path, plan)[0].max(axis=0)

    def confirms(self, state: Floats) -> bool:
        """Whether the last plan led to `state` as the inferred order predicts, and as others do not."""
        inferred, *others = abs(self._speeds[:, -1] - state[self._count :]).max(axis=1)
        return bool(inferred < CLEAR_MATCH * np.median(others) and inferred <= 1.01 * min(others))


def _lightened(tree: Tree, link: int, factor: float) -> Tree:
    parts = tree.parts.copy()
    parts["mass"][link] *= factor
    parts["inertia"][link] *= factor
    return tree._replace(parts=parts)
