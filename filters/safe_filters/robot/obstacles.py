"""The frames that the robot's joints do not move: its base, keep-out zones and other bodies."""

import math
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from safe_filters.arrays import Records
from safe_filters.bullet import pybullet
from safe_filters.constraints import AvoidBodies, KeepInside, KeepOut
from safe_filters.robot.body import require_body, rotation
from safe_filters.robot.hulls import Hull, box, read_hulls

if TYPE_CHECKING:
    from safe_filters.robot.robot import Robot

CENTER = attrgetter("_center")


class Obstacles:
    def __init__(self, robot: "Robot"):
        self._robot = robot
        self._world = len(robot.body.joints) + 1
        self.frames = self._world + 1
        self._zones: list[KeepOut] = []
        self._zone_frames: list[int] = []
        self._links: list[tuple[int, int, int, float]] = []  # frame, body, link, distance to its geometry
        self._centers: list[Any] = []
        self._base_pose = None

    def add(self, constraint: KeepOut | KeepInside | AvoidBodies) -> list[tuple[int, Hull]]:
        """Return the constraint's hulls, each with its frame."""
        if isinstance(constraint, KeepInside):
            planes = zip(constraint.normals, constraint.offsets, strict=True)
            return [(self._world, Hull(offset * normal[None], 0.0, normal)) for normal, offset in planes]
        if isinstance(constraint, KeepOut):
            self._zones.append(constraint)
            self._zone_frames.append(self._new_frame())
            turn = rotation(tuple(constraint.orientation))
            return [(self.frames - 1, box(constraint.half_extents, constraint.radius).moved(turn, 0.0))]
        return [hull for body in constraint.bodies for hull in self._add_body(body)]

    def _new_frame(self) -> int:
        self.frames += 1
        return self.frames - 1

    def _add_body(self, body: int) -> list[tuple[int, Hull]]:
        own, client = self._robot.source
        require_body(body, client)
        if body == own:
            raise ValueError("AvoidBodies lists the robot itself: use SelfCollision")
        framed = []
        for link in range(-1, pybullet.getNumJoints(body, client)):
            if hulls := read_hulls(body, link, client):
                reach = max(float(np.linalg.norm(hull.points, axis=1).max()) for hull in hulls)
                self._links.append((self._new_frame(), body, link, reach))
                framed += [(self.frames - 1, hull) for hull in hulls]
        if not framed:
            raise ValueError(f"body {body} has no collision shape to avoid")
        return framed

    def update(self, poses: Records) -> None:
        """Write the frames into `poses`, shape (samples, frames). An obstacle's is in the first sample."""
        if self._robot.base_pose != self._base_pose:
            self._base_pose = position, orientation = self._robot.base_pose
            base = self._robot.body.links[-1]
            turn = rotation(orientation) @ rotation(base.orientation).T
            poses["rotation"][:, 0], poses["shift"][:, 0] = turn, position - turn @ base.center
        centers = list(map(CENTER, self._zones))
        if centers != self._centers:
            self._centers = poses["shift"][0, self._zone_frames] = centers
        for frame, body, link, reach in self._links:
            client, pose = self._robot.source[1], poses[0, frame]
            if link < 0:
                position, orientation = pybullet.getBasePositionAndOrientation(body, client)
                velocity, omega = pybullet.getBaseVelocity(body, client)
            else:
                position, orientation, *_, velocity, omega = pybullet.getLinkState(body, link, 1, 1, client)
            pose["shift"], pose["rotation"], pose["velocity"] = position, rotation(orientation), velocity
            pose["wobble"] = reach * math.hypot(*omega)
