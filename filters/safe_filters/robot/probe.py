"""The model's terms at chosen states, for the work that is done once, at construction."""

from typing import NamedTuple

import numpy as np

from safe_filters.arrays import Floats, Records, finite
from safe_filters.compiling import direct
from safe_filters.pickling import WritableArrays
from safe_filters.robot.body import Body
from safe_filters.robot.mechanics import evaluate
from safe_filters.robot.stepping import roll_out
from safe_filters.robot.tables import BIAS, HELD, Path, Tree, new_path, new_work

_evaluate, roll = direct(evaluate), direct(roll_out)


class Terms(NamedTuple):
    mass: Floats
    inverse: Floats
    bias: Floats
    poses: Records


class Probe(WritableArrays):
    def __init__(self, tree: Tree):
        self.tree, self.count = tree, len(tree.joints)
        width = int(tree.joints["slot"].max()) + 1
        self._path = new_path(tree.engine["substeps"][0] + 1, self.count, width)
        self._work = new_work(self.count)

    def terms(self, positions: Floats, velocities: Floats | float = 0.0) -> Terms:
        self._path.states[0, : self.count], self._path.states[0, self.count :] = positions, velocities
        _evaluate(self.tree, self._path, self._work)
        work = self._work
        return Terms(
            work.mass.copy(), work.inverse.copy(), work.vectors[BIAS].copy(), self._path.poses[0].copy()
        )

    def hold(self, state: Floats, action: Floats, ideal: bool = False) -> Path:
        """Return the path of one control period. The next call overwrites it."""
        self._path.states[0] = state
        plan = finite(action, "action", self._path.gradient.shape)
        roll(self.tree, self._path, self._work, plan, 1, ideal)
        return self._path


def mobilities(probe: Probe, body: Body) -> Floats:
    """Return each joint's acceleration for a unit of its own torque, in some poses, shape (poses, joints)."""
    return np.array([np.diag(probe.terms(pose).inverse) for pose in random_poses(body, 16)])


def random_poses(body: Body, count: int) -> Floats:
    """Return joint positions spread over the limits, the same at every call. Held joints stay as they are."""
    rest = body.joints["rest"]
    low, high = np.where(np.isfinite(body.limits.T), body.limits.T, [rest - np.pi, rest + np.pi])
    drawn = np.random.default_rng(0).uniform(low, high, (count, len(rest)))
    return np.where(body.joints["mode"] == HELD, rest, drawn)
