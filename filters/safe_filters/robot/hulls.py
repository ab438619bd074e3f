"""Collision shapes as convex hulls grown by a radius, which is how PyBullet itself collides them."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import ConvexHull

from safe_filters.arrays import Floats, Ints, Records
from safe_filters.bullet import pybullet
from safe_filters.robot.body import rotation
from safe_filters.robot.tables import SHAPE, VERTEX

MESH_MARGIN = 0.001  # m: PyBullet grows every mesh by this much
CYLINDER_SIDES = 48


class Hull(NamedTuple):
    """With a `normal`, the half-space behind the one point."""

    points: Floats
    radius: float = 0.0
    normal: Floats | None = None

    def moved(self, turn: Floats, shift: ArrayLike) -> "Hull":
        return Hull(
            self.points @ turn.T + np.asarray(shift),
            self.radius,
            None if self.normal is None else turn @ self.normal,
        )


def box(half_extents: ArrayLike, radius: float = 0.0) -> Hull:
    corners = np.array(list(itertools.product((-1.0, 1.0), repeat=3))) * half_extents
    return Hull(np.unique(corners + 0.0, axis=0), radius)


def _primitive(kind: int, size: Sequence[float]) -> Hull:
    if kind == pybullet.GEOM_SPHERE:
        return box(0.0, size[0])
    if kind == pybullet.GEOM_BOX:
        return box(np.divide(size, 2))
    if kind == pybullet.GEOM_CAPSULE:
        return box((0, 0, size[0] / 2), size[1])
    if kind == pybullet.GEOM_PLANE:
        return Hull(np.zeros((1, 3)), 0.0, np.divide(size, np.linalg.norm(size)))
    if kind == pybullet.GEOM_CYLINDER:
        angles = np.linspace(0, 2 * np.pi, CYLINDER_SIDES, endpoint=False)
        rim = size[1] / np.cos(np.pi / CYLINDER_SIDES) * np.exp(1j * angles)
        return Hull(np.array([(p.real, p.imag, z * size[0]) for p in rim for z in (-0.5, 0.5)]))
    raise ValueError(f"PyBullet's collision shapes of type {kind} are not supported")


def read_hulls(body: int, link: int, client: int) -> list[Hull]:
    """Return a link's collision shapes, in its inertial frame."""
    shapes = pybullet.getCollisionShapeData(body, link, client)
    hulls, meshes = [], []
    for index, (_, _, kind, size, _, position, orientation) in enumerate(shapes):
        if kind == pybullet.GEOM_MESH:
            meshes.append(
                pybullet.getMeshData(body, link, collisionShapeIndex=index, physicsClientId=client)[1]
            )
        else:
            hulls.append(_primitive(kind, size).moved(rotation(orientation), position))
    if meshes and not (hulls and all(meshes)):
        # PyBullet cannot index the pieces of nested compounds. One hull covers those that it left out.
        left_out = set(pybullet.getMeshData(body, link, physicsClientId=client)[1]).difference(*meshes)
        meshes = [mesh for mesh in (*meshes, sorted(left_out)) if mesh]
        if not meshes:
            raise ValueError(
                f"link {link} of body {body} is a concave mesh or height field, which PyBullet does not give "
                "out: cover it with KeepOutBox, or split it into convex parts"
            )
    return hulls + [Hull(np.array(mesh), MESH_MARGIN) for mesh in meshes]


def _neighbours(points: Floats) -> dict[int, set[int]]:
    """Return the hull's vertices and edges. A few points, or flat ones, are all joined to each other."""
    if len(points) <= 8 or np.linalg.matrix_rank(points - points[0], tol=1e-6) < 3:
        return {index: set(range(len(points))) - {index} for index in range(len(points))}
    hull = ConvexHull(points)
    joined: dict[int, set[int]] = {index: set() for index in hull.vertices.tolist()}
    for triangle in hull.simplices.tolist():
        for index in triangle:
            joined[index].update(other for other in triangle if other != index)
    return joined


def tabulate(hulls: Sequence[tuple[int, Hull]], robot_frames: int) -> tuple[Records, Records, Ints]:
    """Return the tables of shapes, vertices and edges for hulls, each given with its frame."""
    shapes = np.zeros(len(hulls), SHAPE)
    vertices: list[tuple[int, int, Floats]] = []
    edges: list[int] = []
    for shape, (frame, hull) in zip(shapes, hulls, strict=True):
        joined = _neighbours(hull.points)
        number = {index: len(vertices) + rank for rank, index in enumerate(joined)}
        shape["frame"], shape["on_robot"], shape["first"] = frame, frame < robot_frames, len(vertices)
        shape["center"] = (hull.points.min(axis=0) + hull.points.max(axis=0)) / 2
        shape["radius"] = hull.radius
        shape["reach"] = np.linalg.norm(hull.points - shape["center"], axis=1).max() + hull.radius
        if hull.normal is not None:
            shape["flat"], shape["normal"] = True, hull.normal
        for index, others in joined.items():
            vertices.append((len(edges), len(edges) + len(others), hull.points[index]))
            edges += [number[other] for other in others]
    return shapes, np.array(vertices, VERTEX), np.array(edges, dtype=np.int64)
