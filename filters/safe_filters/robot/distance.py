"""The distance between two convex shapes while they move from one sample of a path to another.

The distance is the best plane's: the largest, over directions n, of the least n . (a - b) over the points of
both shapes at both samples. GJK finds n. Any n gives a lower bound, so stopping early errs on the safe side.
"""

import math
from typing import Any

from safe_filters.arrays import Records
from safe_filters.compiling import kernel, long_kernel
from safe_filters.robot.mechanics import moved
from safe_filters.robot.tables import Path, Scene
from safe_filters.robot.vectors import (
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

TOLERANCE = 1e-6  # m
ITERATIONS = 30


@kernel
def _at(shape: Any, path: Path, k: int, point: Vector) -> Vector:
    pose = path.poses[k * shape.on_robot, shape.frame]
    return add(moved(pose, point), times(path.times[k], load(pose.velocity)))


@kernel
def track(scene: Scene, path: Path, last: int) -> None:
    """Follow each shape's bounding sphere over samples 0 to `last`."""
    for s in range(len(scene.shapes)):
        shape = scene.shapes[s]
        shape.hint = shape.first  # so that answers do not depend on earlier calls
        previous, travel = moved(path.poses[0, shape.frame], load(shape.center)), 0.0
        if not shape.on_robot:
            velocity = load(path.poses[0, shape.frame].velocity)
            speed = length(velocity)
            for k in range(last + 1):
                store(path.tracks[k, s].center, add(previous, times(path.times[k], velocity)))
                path.tracks[k, s].travel = speed * path.times[k]
            continue
        for k in range(last + 1):
            center = moved(path.poses[k, shape.frame], load(shape.center))
            if k:
                now, before = path.poses[k, shape.frame].rotation, path.poses[k - 1, shape.frame].rotation
                turn = 0.0
                for r in range(3):
                    for c in range(3):
                        turn += (now[r, c] - before[r, c]) ** 2
                travel += shape.reach * math.sqrt(turn / 2)
            travel += length(subtract(center, previous))
            store(path.tracks[k, s].center, center)
            path.tracks[k, s].travel, previous = travel, center


@kernel
def rough_distance(scene: Scene, path: Path, pair: Any, k: int) -> tuple[float, Vector]:
    """Return a lower bound from the bounding spheres at sample k, and its direction, from b to a."""
    a, b = scene.shapes[pair.a], scene.shapes[pair.b]
    offset = subtract(load(path.tracks[k, pair.a].center), load(path.tracks[k, pair.b].center))
    if b.flat:
        normal = apply(path.poses[0, b.frame].rotation, load(b.normal))
        return dot(normal, offset) - a.reach, normal
    span = length(offset)
    return span - a.reach - b.reach, times(1 / span, offset) if span else (0.0, 0.0, 1.0)


@kernel
def _extreme(scene: Scene, shape: Any, path: Path, k: int, direction: Vector) -> Vector:
    """Return the vertex farthest along `direction`, by climbing the hull's edges."""
    local = apply_transposed(path.poses[k * shape.on_robot, shape.frame].rotation, direction)
    best, start = shape.hint, -1
    height = dot(local, load(scene.vertices[best].point))
    while best != start:
        start = best
        for edge in range(scene.vertices[start].first_edge, scene.vertices[start].end_edge):
            reached = dot(local, load(scene.vertices[scene.edges[edge]].point))
            if reached > height:
                best, height = scene.edges[edge], reached
    shape.hint = best
    return _at(shape, path, k, load(scene.vertices[best].point))


@kernel
def _lowest(scene: Scene, path: Path, pair: Any, early: int, late: int, normal: Vector, corner: Any) -> float:
    """Put the point of A - B that is lowest along `normal` into `corner`, and return its height."""
    lowest = math.inf
    for k in range(early, late + 1):
        point = _extreme(scene, scene.shapes[pair.a], path, k, times(-1.0, normal))
        difference = subtract(point, _extreme(scene, scene.shapes[pair.b], path, k, normal))
        if dot(normal, difference) <= lowest:
            lowest, corner.later, corner.weight = dot(normal, difference), 1.0 * (k == late), 1.0
            store(corner.difference, difference)
            store(corner.point, point)
    return lowest


@kernel
def _reduce(simplex: Records, newest: int) -> tuple[int, Vector]:
    """Keep the face nearest to the origin, which holds the newest corner. Return its size and that point.

    Size 4 means that the simplex holds the origin.
    """
    apex = load(simplex[newest].difference)
    nearest, first, second, s_best, t_best = apex, -1, -1, 0.0, 0.0
    inside = newest == 3
    for i in range(newest):
        u = subtract(load(simplex[i].difference), apex)
        s = min(-dot(apex, u) / dot(u, u), 1.0)
        point = add(apex, times(s, u))
        if s > 0 and dot(point, point) < dot(nearest, nearest):
            nearest, first, second, s_best, t_best = point, i, -1, s, 0.0
        for j in range(i + 1, newest):
            v = subtract(load(simplex[j].difference), apex)
            normal = cross(u, v)
            area = dot(normal, normal)
            s, t = dot(normal, cross(v, apex)) / area, dot(normal, cross(apex, u)) / area
            point = add(apex, add(times(s, u), times(t, v)))
            if s > 0 and t > 0 and s + t < 1 and dot(point, point) < dot(nearest, nearest):
                nearest, first, second, s_best, t_best = point, i, j, s, t
            if inside:
                opposite = subtract(load(simplex[3 - i - j].difference), apex)
                inside = dot(normal, opposite) * dot(normal, apex) < 0
    if inside:
        return 4, nearest
    size = 0
    for index, weight in ((first, s_best), (second, t_best), (newest, 1 - s_best - t_best)):
        if index >= 0:
            simplex[size] = simplex[index]
            simplex[size].weight = weight
            size += 1
    return size, nearest


@long_kernel
def distance(
    scene: Scene, path: Path, pair: Any, early: int, late: int, guess: Vector, enough: float
) -> tuple[float, Vector, Vector, float]:
    """Return the distance, its direction, the nearest point of a, and how far from `early` to `late` that is.

    The search starts along `guess`, and stops once the distance is known to exceed `enough`. If the hulls
    overlap, the result is the (negative) separation along `guess`: the way back to where a came from.
    """
    simplex, b = scene.simplex, scene.shapes[pair.b]
    radii = scene.shapes[pair.a].radius + b.radius
    lower = _lowest(scene, path, pair, early, late, guess, simplex[0])
    along_guess = lower - radii, guess, load(simplex[0].point), simplex[0].later
    if b.flat or lower - radii > enough:
        return along_guess
    size, nearest, best = 1, load(simplex[0].difference), guess
    for _ in range(ITERATIONS):
        upper = length(nearest)
        if size == 4 or upper < TOLERANCE:
            return along_guess
        normal = times(1 / upper, nearest)
        height = _lowest(scene, path, pair, early, late, normal, simplex[size])
        if height > lower:
            lower, best = height, normal
        if upper - lower < TOLERANCE or lower - radii > enough:
            break
        size, nearest = _reduce(simplex, size)
    point, later = (0.0, 0.0, 0.0), 0.0
    for c in range(min(size, 3)):
        point = add(point, times(simplex[c].weight, load(simplex[c].point)))
        later += simplex[c].weight * simplex[c].later
    return lower - radii, best, point, later
