"""Judges constraints by PyBullet's own joint states and closest points, with none of the filters' geometry."""

import itertools

import numpy as np
from scipy.spatial.transform import Rotation

from safe_filters import constraints as kinds
from safe_filters.bullet import pybullet

SIGHT = 0.05  # m: distances beyond this are reported as this
SLAB = 5.0  # m: half the side of the box that stands for a half-space


class Referee:
    def __init__(self, body, client, joints, constraints, sight=SIGHT):
        self.body, self.client, self.joints, self.sight = body, client, list(joints), sight
        self._checks = [(constraint.name, self._check(constraint)) for constraint in constraints]

    def margins(self):
        """Return each name's smallest margin in the simulator's present state."""
        states = pybullet.getJointStates(self.body, self.joints, self.client)
        self._positions, self._speeds = np.array([state[:2] for state in states]).T
        smallest = {}
        for name, check in self._checks:
            smallest[name] = min(smallest.get(name, np.inf), check())
        return smallest

    def _check(self, rule):
        infos = [pybullet.getJointInfo(self.body, joint, self.client) for joint in self.joints]
        match rule:
            case kinds.JointLimits():
                own = np.array([info[8:10] if info[8] < info[9] else (-np.inf, np.inf) for info in infos]).T
                low, high = own if rule.low is None else (rule.low, rule.high)
                return lambda: min((self._positions - low).min(), (high - self._positions).min())
            case kinds.SpeedLimit():
                limit = np.array([info[11] for info in infos]) if rule.limit is None else rule.limit
                return lambda: (limit - abs(self._speeds)).min()
            case kinds.ToolSpeedLimit():
                state = lambda: pybullet.getLinkState(self.body, rule.link, 1, 1, self.client)  # noqa: E731
                return lambda: rule.limit - _origin_speed(state())
            case kinds.KeepOutSphere():
                shape = self._shape(pybullet.GEOM_SPHERE, radius=rule.radius)
                return lambda: self._to_shape(shape, rule.center, rule.orientation)
            case kinds.KeepOutBox():
                shape = self._shape(pybullet.GEOM_BOX, halfExtents=rule.half_extents)
                return lambda: self._to_shape(shape, rule.center, rule.orientation)
            case kinds.KeepInside():
                shape = self._shape(pybullet.GEOM_BOX, halfExtents=[SLAB] * 3)
                slabs = [
                    ((offset - SLAB) * normal, Rotation.align_vectors(normal, (0, 0, 1))[0].as_quat())
                    for normal, offset in zip(rule.normals, rule.offsets, strict=True)
                    if abs(offset) < SLAB
                ]
                return lambda: min(self._to_shape(shape, *slab) for slab in slabs)
            case kinds.AvoidBodies():
                return lambda: min(self._nearest(bodyB=other) for other in rule.bodies)
            case kinds.SelfCollision():
                pairs = list(self._distant_links())
                return lambda: min(
                    self._nearest(bodyB=self.body, linkIndexA=a, linkIndexB=b) for a, b in pairs
                )
        raise TypeError(rule)

    def _shape(self, kind, **size):
        return pybullet.createCollisionShape(kind, physicsClientId=self.client, **size)

    def _to_shape(self, shape, center, orientation):
        return self._nearest(
            bodyB=-1,
            collisionShapeB=shape,
            collisionShapePositionB=center,
            collisionShapeOrientationB=orientation,
        )

    def _nearest(self, **other):
        points = pybullet.getClosestPoints(
            self.body, distance=self.sight, physicsClientId=self.client, **other
        )
        return min((point[8] for point in points if point[3] >= 0), default=self.sight)

    def _distant_links(self):
        """Yield the pairs of links that have two or more controlled joints between them."""
        chains = {-1: set()}
        for link in range(pybullet.getNumJoints(self.body, self.client)):
            parent = pybullet.getJointInfo(self.body, link, self.client)[16]
            chains[link] = chains[parent] | ({link} & set(self.joints))
        solid = [link for link in chains if pybullet.getCollisionShapeData(self.body, link, self.client)]
        return ((b, a) for a, b in itertools.combinations(solid, 2) if len(chains[a] ^ chains[b]) > 1)


def _origin_speed(state):
    center, origin, velocity, omega = (np.array(state[entry]) for entry in (0, 4, 6, 7))
    return np.linalg.norm(velocity + np.cross(omega, origin - center))
