"""The arrays that describe a robot to the compiled kernels. Units are SI.

Geometry is stored in world coordinates at the reference pose, the pose in which the body was read. A frame
is the rigid motion away from there: frame 0 moves with the base, frame j + 1 with joint j, and further
frames with obstacles.
"""

from typing import NamedTuple

import numpy as np

from safe_filters.arrays import Floats, Ints, Records

HELD, PASSIVE, TORQUE, VELOCITY, POSITION = range(5)


def _record(ints: str = "", floats: str = "", vectors: str = "", matrices: str = "") -> np.dtype:
    kinds = ((ints, "i8"), (floats, "f8"), (vectors, "(3,)f8"), (matrices, "(3,3)f8"))
    return np.dtype([(name, kind) for names, kind in kinds for name in names.split()], align=True)


# `substeps` physics steps of length `dt` make one control period. Without `solves_motors`, held joints are locked.
ENGINE = _record("substeps iterations solves_motors", "dt link_damping position_gain", "gravity")

# `parent` is a frame, `rest` the position at the reference pose, and `slot` the entry of the action that drives it.
# The command is offset + gain * action, plus the present value if `delta`. Down the table, `visited` lists
# the joints in the order in which the motor solver visits them.
JOINT = _record("parent sliding mode slot delta visited", "rest damping effort gain offset", "axis anchor")

# One for each link that can move. Links on fixed joints share a frame.
PART = _record("frame", "mass", "center", "inertia")

# x -> rotation @ x + shift. A point x on the frame moves at `linear + angular x x` per unit of joint speed.
# Obstacles move at `velocity`, and their turning adds at most `wobble` to the speed of any point.
POSE = _record("", "wobble", "shift angular linear velocity", "rotation")

# A frame's motion, and its subtree's load and inertia, all about the world's origin.
SUBTREE = _record("", "mass", "omega velocity alpha acceleration force torque moment", "inertia")

# The convex hull of some vertices, grown by `radius`, within `reach` of `center`; or, if `flat`, the
# half-space behind `center`. `hint` is where the last search for an extreme vertex ended.
SHAPE = _record("frame on_robot flat first hint", "radius reach", "center normal")
VERTEX = _record("first_edge end_edge", "", "point")

# Where a shape's centre is at one sample of a path, and the most that any of its points has travelled.
TRACK = _record("", "travel", "center")

# A corner of the simplex in a distance query: a point of A - B, the point of A, and which sample it is from.
CORNER = _record("", "later weight", "difference point")

# Each row of the next three tables belongs to the constraint whose index is `name`, or to none if that is -1.
BOUND = _record("name index", "low high buffer reserve")  # `reserve` is kept at each period's end
PAIR = _record("name a b", "buffer")  # shapes a and b stay apart
RATE = _record("name frame", "limit buffer", "point")  # a point's speed; with frame -1, the power


class Tree(NamedTuple):
    engine: Records
    joints: Records
    parts: Records


class Scene(NamedTuple):
    bounds: Records
    rates: Records
    pairs: Records
    shapes: Records
    vertices: Records
    edges: Ints
    simplex: Records


class Work(NamedTuple):
    """Scratch space of the equations of motion, M(q) a + bias(q, v) = torque."""

    subtrees: Records
    mass: Floats
    inverse: Floats
    vectors: Floats  # rows named below


BIAS, COMMAND, TARGET, IMPULSE, INERTIA, MOMENTUM, SLOPE = range(7)


class Path(NamedTuple):
    """A motion, sampled. `slopes[k]` is the derivative of `states[k]` with respect to the plan.

    `errors[k]` bounds the error in each joint's speed after k physics steps of the first period, and
    `error_slopes[k]` is its derivative. `loads[j]` is the derivative of the largest force or torque that
    keeps the held joint j still, and then that load.
    """

    times: Floats
    states: Floats
    slopes: Floats
    errors: Floats
    error_slopes: Floats
    loads: Floats
    poses: Records
    tracks: Records
    gradient: Floats


def new_work(joints: int) -> Work:
    square = (joints, joints)
    return Work(np.zeros(joints + 1, SUBTREE), np.zeros(square), np.zeros(square), np.zeros((7, joints)))


def new_path(samples: int, joints: int, plan_size: int, frames: int = 0, shapes: int = 0) -> Path:
    poses = np.zeros((samples, max(frames, joints + 1)), POSE)
    poses["rotation"] = np.eye(3)
    return Path(
        np.zeros(samples),
        np.zeros((samples, 2 * joints)),
        np.zeros((samples, 2 * joints, plan_size)),
        np.zeros((samples, joints)),
        np.zeros((samples, joints, plan_size)),
        np.zeros((joints, plan_size + 1)),
        poses,
        np.zeros((samples, shapes), TRACK),
        np.zeros(plan_size),
    )
