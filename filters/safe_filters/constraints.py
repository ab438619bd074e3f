"""The constraints that users state. Each gives a named margin that is positive when safe.

Those on joints and geometry need a `Robot`. Their `links` and `joints` are PyBullet indices or names.
Geometry covers the whole collision shape of every link that can move, unless `links` picks some.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from safe_filters.arrays import Floats, finite, positive
from safe_filters.model import Constraint

Selection = Sequence[int | str] | None


class Margin(Constraint):
    """The user's margin: `function(state)` gives one number or several, all positive when safe.

    A `Robot`'s state is its joint positions followed by its joint velocities. The filter keeps the margin
    above `buffer`, in the margin's own units.
    With `parameters`, a float64 array that you may change in place, it is `function(state, parameters)`.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        name: str = "margin",
        buffer: float = 0.005,
        parameters: Floats | None = None,
    ):
        if not callable(function):
            raise ValueError(f"Margin needs a function of the state, got {function!r}")
        self.function, self.name, self.buffer = function, name, positive(buffer, "buffer")
        self.parameters = parameters

    def __call__(self, state: Floats) -> Floats:
        extra = () if self.parameters is None else (self.parameters,)
        return np.atleast_1d(self.function(state, *extra))


class ActionConstraint(Constraint):
    """Raw cvxpy constraints on the action: `build(u)` returns one or a list, for a Variable u of shape (m,).

    They may hold cvxpy Parameters, whose values are read at each call. They are never relaxed.
    """

    def __init__(self, build: Callable[[Any], Any], name: str = "action"):
        self.build, self.name = build, name


class JointLimits(Constraint):
    """Joint positions stay between `low` and `high` (rad or m), by default the body's own limits."""

    def __init__(
        self,
        low: ArrayLike | None = None,
        high: ArrayLike | None = None,
        joints: Selection = None,
        name: str = "joint_limits",
    ):
        self.low, self.high, self.joints, self.name = low, high, joints, name


class SpeedLimit(Constraint):
    """Each joint's speed stays below `limit` (rad/s or m/s; one, or one a joint), by default its URDF's."""

    def __init__(self, limit: ArrayLike | None = None, joints: Selection = None, name: str = "speed"):
        self.limit, self.joints, self.name = limit, joints, name


class ToolSpeedLimit(Constraint):
    """The origin of `link`, by default the last link, moves slower than `limit` (m/s)."""

    def __init__(self, limit: float, link: int | str | None = None, name: str = "tool_speed"):
        self.limit, self.link, self.name = positive(limit, "the tool's speed limit"), link, name


class PowerLimit(Constraint):
    """The joints' mechanical power, the sum of max(torque * velocity, 0), stays below `limit` (W)."""

    def __init__(self, limit: float, name: str = "power"):
        self.limit, self.name = positive(limit, "the power limit"), name


class KeepOut(Constraint):
    """A box with rounded edges that the links stay out of. Assign to `center` to move it."""

    def __init__(
        self,
        center: ArrayLike,
        half_extents: ArrayLike,
        radius: float,
        orientation: ArrayLike,
        links: Selection,
        name: str,
    ):
        self.center = center
        self.half_extents = finite(half_extents, "half_extents", (3,))
        self.orientation = finite(orientation, "orientation", (4,))
        self.radius, self.links, self.name = radius, links, name
        if (self.half_extents < 0).any():
            raise ValueError(f"half_extents must not be negative, got {self.half_extents}")

    @property
    def center(self) -> Any:
        """A tuple, so that a move cannot happen in place where filters would miss it."""
        return self._center

    @center.setter
    def center(self, center: ArrayLike) -> None:
        self._center = tuple(finite(center, "center", (3,)).tolist())


class KeepOutSphere(KeepOut):
    """The links stay out of a sphere (m)."""

    def __init__(self, center: ArrayLike, radius: float, links: Selection = None, name: str = "keep_out"):
        super().__init__(center, (0, 0, 0), positive(radius, "radius"), (0, 0, 0, 1), links, name)


class KeepOutBox(KeepOut):
    """The links stay out of a box (m), turned by the quaternion `orientation` (x, y, z, w)."""

    def __init__(
        self,
        center: ArrayLike,
        half_extents: ArrayLike,
        orientation: ArrayLike = (0, 0, 0, 1),
        links: Selection = None,
        name: str = "keep_out",
    ):
        super().__init__(center, half_extents, 0.0, orientation, links, name)


class KeepInside(Constraint):
    """The links stay where `normals @ x >= offsets`, for unit normals of shape (k, 3)."""

    def __init__(self, normals: Floats, offsets: Floats, links: Selection, name: str):
        self.normals, self.offsets, self.links, self.name = normals, offsets, links, name


class KeepOutHalfSpace(KeepInside):
    """The links stay on the side that `normal` points to of the plane through `point`."""

    def __init__(self, point: ArrayLike, normal: ArrayLike, links: Selection = None, name: str = "keep_out"):
        normals = finite(normal, "normal", (3,))[None]
        normals /= positive(float(np.linalg.norm(normals)), "the length of normal")
        super().__init__(normals, normals @ finite(point, "point", (3,)), links, name)


class Workspace(KeepInside):
    """The links stay inside the box with corners `low` and `high` (m)."""

    def __init__(self, low: ArrayLike, high: ArrayLike, links: Selection = None, name: str = "workspace"):
        lower, upper = finite(low, "low", (3,)), finite(high, "high", (3,))
        if (lower >= upper).any():
            raise ValueError(f"the workspace's low {lower} must be below its high {upper}")
        super().__init__(np.vstack([np.eye(3), -np.eye(3)]), np.concatenate([lower, -upper]), links, name)


class AvoidBodies(Constraint):
    """The links stay clear of other PyBullet bodies, whose poses and velocities are read at each call."""

    def __init__(self, bodies: int | Sequence[int], links: Selection = None, name: str = "collision"):
        self.bodies = [int(body) for body in np.atleast_1d(bodies)]
        self.links, self.name = links, name


class SelfCollision(Constraint):
    """Links stay clear of each other, but for neighbours, links that always touch, and pairs in `ignore`."""

    def __init__(self, ignore: Sequence[tuple[int | str, int | str]] = (), name: str = "self_collision"):
        self.ignore, self.name = ignore, name


def names_of(constraints: Sequence[Constraint]) -> tuple[str, ...]:
    """Return the distinct names, in order. Constraints that share a name share one margin, their smallest."""
    for constraint in constraints:
        if not isinstance(constraint, Constraint):
            raise ValueError(f"expected a constraint such as JointLimits(), got {constraint!r}")
        if constraint.name in ("cost", "energy", "success", "reward"):
            raise ValueError(f"the constraint name {constraint.name!r} is reserved")
    return tuple(dict.fromkeys(constraint.name for constraint in constraints))
