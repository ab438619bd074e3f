"""Kinematics and the equations of motion of a tree, in world coordinates."""

import math
from typing import Any

from safe_filters.arrays import Floats, Records
from safe_filters.compiling import entry_point, kernel, long_kernel
from safe_filters.robot.tables import BIAS, HELD, Path, Tree, Work
from safe_filters.robot.vectors import (
    ZERO,
    Vector,
    add,
    apply,
    apply_transposed,
    cross,
    dot,
    length,
    load,
    store,
    subtract,
    times,
)


@kernel
def moved(pose: Any, point: Vector) -> Vector:
    """Return where a point of the reference pose is now."""
    return add(apply(pose.rotation, point), load(pose.shift))


@kernel
def point_rate(pose: Any, point: Vector) -> Vector:
    """Return a world point's velocity per unit speed of the joint that carries `pose`."""
    return add(load(pose.linear), cross(load(pose.angular), point))


@long_kernel
def place(joints: Records, state: Floats, poses: Records) -> None:
    """Set each joint's frame from the positions in `state` and from the base's frame, `poses[0]`."""
    for j in range(len(joints)):
        joint, pose = joints[j], poses[j + 1]
        parent = poses[joint.parent]
        axis, anchor = apply(parent.rotation, load(joint.axis)), moved(parent, load(joint.anchor))
        travel = state[j] - joint.rest
        sine, cosine = (0.0, 1.0) if joint.sliding else (math.sin(travel), math.cos(travel))
        for c in range(3):
            turned = column = parent.rotation[0, c], parent.rotation[1, c], parent.rotation[2, c]
            if not joint.sliding:
                turned = add(times(cosine, column), times(sine, cross(axis, column)))
                turned = add(turned, times((1 - cosine) * dot(axis, column), axis))
            pose.rotation[0, c], pose.rotation[1, c], pose.rotation[2, c] = turned
        shift = subtract(anchor, apply(pose.rotation, load(joint.anchor)))
        store(pose.shift, add(shift, times(travel, axis)) if joint.sliding else shift)
        store(pose.angular, ZERO if joint.sliding else axis)
        store(pose.linear, axis if joint.sliding else cross(anchor, axis))


@kernel
def _spread_motion(tree: Tree, state: Floats, poses: Records, subtrees: Records) -> None:
    """Find each frame's spatial velocity and acceleration when no joint accelerates."""
    count = len(tree.joints)
    store(subtrees[0].acceleration, times(-1.0, load(tree.engine[0].gravity)))
    for j in range(count):
        here, parent, speed = subtrees[j + 1], subtrees[tree.joints[j].parent], state[count + j]
        angular, linear = times(speed, load(poses[j + 1].angular)), times(speed, load(poses[j + 1].linear))
        omega, velocity = load(parent.omega), load(parent.velocity)
        store(here.omega, add(omega, angular))
        store(here.velocity, add(velocity, linear))
        store(here.alpha, add(load(parent.alpha), cross(omega, angular)))
        swing = add(cross(omega, linear), cross(velocity, angular))
        store(here.acceleration, add(load(parent.acceleration), swing))
        here.mass = 0.0
        for r in range(3):
            here.force[r] = here.torque[r] = here.moment[r] = 0.0
            for c in range(3):
                here.inertia[r, c] = 0.0


@kernel
def _load_part(part: Any, pose: Any, into: Any, damping: float) -> None:
    """Add a link's inertia, and the wrench that its motion needs, to its frame."""
    center, omega, alpha = moved(pose, load(part.center)), load(into.omega), load(into.alpha)
    velocity = add(load(into.velocity), cross(omega, center))
    acceleration = add(add(load(into.acceleration), cross(alpha, center)), cross(omega, velocity))
    # PyBullet damps each link by k (1 + speed) times its momentum.
    force = times(part.mass, add(acceleration, times(damping * (1 + length(velocity)), velocity)))
    rate = add(alpha, times(damping * (1 + length(omega)), omega))
    spin, torque = ZERO, cross(center, force)
    for r in range(3):
        unit = (1.0 * (r == 0), 1.0 * (r == 1), 1.0 * (r == 2))
        row = apply(pose.rotation, apply(part.inertia, apply_transposed(pose.rotation, unit)))
        spin, torque = add(spin, times(dot(row, omega), unit)), add(torque, times(dot(row, rate), unit))
        row = add(row, times(part.mass, cross(center, cross(unit, center))))
        into.inertia[r, 0] += row[0]
        into.inertia[r, 1] += row[1]
        into.inertia[r, 2] += row[2]
    into.mass += part.mass
    store(into.moment, add(load(into.moment), times(part.mass, center)))
    store(into.force, add(load(into.force), force))
    store(into.torque, add(load(into.torque), add(torque, cross(omega, spin))))


@long_kernel
def equations(tree: Tree, state: Floats, poses: Records, work: Work) -> None:
    """Set M by composite bodies, and the bias (gravity, Coriolis and damping) by Newton-Euler."""
    joints, subtrees, count = tree.joints, work.subtrees, len(tree.joints)
    _spread_motion(tree, state, poses, subtrees)
    for p in range(len(tree.parts)):
        part = tree.parts[p]
        _load_part(part, poses[part.frame], subtrees[part.frame], tree.engine[0].link_damping)
    for j in range(count - 1, -1, -1):
        here, parent = subtrees[j + 1], subtrees[joints[j].parent]
        angular, linear, moment = load(poses[j + 1].angular), load(poses[j + 1].linear), load(here.moment)
        needed = dot(angular, load(here.torque)) + dot(linear, load(here.force))
        work.vectors[BIAS, j] = needed + joints[j].damping * state[count + j]
        momentum = add(times(here.mass, linear), cross(angular, moment))
        spin = add(apply(here.inertia, angular), cross(moment, linear))
        frame = j + 1
        while frame:
            entry = dot(load(poses[frame].angular), spin) + dot(load(poses[frame].linear), momentum)
            work.mass[j, frame - 1] = work.mass[frame - 1, j] = entry
            frame = joints[frame - 1].parent
        if joints[j].parent:
            parent.mass += here.mass
            for r in range(3):
                parent.force[r] += here.force[r]
                parent.torque[r] += here.torque[r]
                parent.moment[r] += here.moment[r]
                for c in range(3):
                    parent.inertia[r, c] += here.inertia[r, c]


@kernel
def invert_mass(joints: Records, work: Work, lock: bool) -> None:
    """Set the inverse of M, by Gauss-Jordan elimination. With `lock`, the held joints cannot move."""
    inverse, count = work.inverse, len(joints)
    for r in range(count):
        for c in range(count):
            locked = lock and (joints[r].mode == HELD or joints[c].mode == HELD)
            inverse[r, c] = 0.0 if locked else work.mass[r, c]
    for p in range(count):
        if lock and joints[p].mode == HELD:
            continue
        pivot, inverse[p, p] = 1 / inverse[p, p], 1.0
        for c in range(count):
            inverse[p, c] *= pivot
        for r in range(count):
            if r != p:
                factor, inverse[r, p] = inverse[r, p], 0.0
                for c in range(count):
                    inverse[r, c] -= factor * inverse[p, c]


@entry_point
def evaluate(tree: Tree, path: Path, work: Work) -> None:
    """Set the frames, M, its inverse and the bias at the path's first state."""
    place(tree.joints, path.states[0], path.poses[0])
    equations(tree, path.states[0], path.poses[0], work)
    invert_mass(tree.joints, work, True)
