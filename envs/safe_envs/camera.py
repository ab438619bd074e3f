"""Pictures of a task, and the markers that appear only in them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from safe_filters.bullet import pybullet

WIDTH, HEIGHT = 400, 300
HAZARD, GOAL, GROUND = (0.84, 0.27, 0.2, 1.0), (0.15, 0.68, 0.38, 1.0), (0.88, 0.88, 0.9, 1.0)


class Camera(NamedTuple):
    """Looks at `target` from `distance` metres. Angles are in degrees."""

    target: tuple[float, float, float]
    distance: float
    yaw: float
    pitch: float

    def aim(self, client: int) -> None:
        pybullet.resetDebugVisualizerCamera(
            self.distance, self.yaw, self.pitch, self.target, physicsClientId=client
        )

    def picture(self, client: int) -> NDArray[np.uint8]:
        view = pybullet.computeViewMatrixFromYawPitchRoll(*self, roll=0, upAxisIndex=2)
        lens = pybullet.computeProjectionMatrixFOV(45, WIDTH / HEIGHT, 0.05, 50)
        pixels = pybullet.getCameraImage(
            WIDTH, HEIGHT, view, lens, flags=pybullet.ER_NO_SEGMENTATION_MASK, physicsClientId=client
        )[2]
        return np.asarray(pixels, dtype=np.uint8).reshape(HEIGHT, WIDTH, 4)[..., :3].copy()


class Markers:
    """Bodies with a look and no collision shape. Each is made when first shown: bodies slow physics."""

    def __init__(self, client: int):
        self._client = client
        self._bodies: dict[Any, int] = {}

    def show(self, key: Any, position: Sequence[float], color: Sequence[float], **shape: Any) -> None:
        """Put marker `key` at `position`. `shape` is `radius`, `radius` and `length`, or `halfExtents`."""
        if key not in self._bodies:
            round_kind = pybullet.GEOM_CYLINDER if "length" in shape else pybullet.GEOM_SPHERE
            kind = round_kind if "radius" in shape else pybullet.GEOM_BOX
            look = pybullet.createVisualShape(kind, rgbaColor=color, physicsClientId=self._client, **shape)
            self._bodies[key] = pybullet.createMultiBody(0, -1, look, physicsClientId=self._client)
        pybullet.resetBasePositionAndOrientation(self._bodies[key], position, (0, 0, 0, 1), self._client)
