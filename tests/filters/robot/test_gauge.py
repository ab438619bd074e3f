"""The robot's margins against PyBullet's closest points and joint states."""

import numpy as np
import pybullet_data
import pytest

from arms import Arm
from referee import Referee
from safe_filters import (
    AvoidBodies,
    JointLimits,
    KeepOutBox,
    KeepOutHalfSpace,
    KeepOutSphere,
    Margin,
    PowerLimit,
    SelfCollision,
    SpeedLimit,
    ToolSpeedLimit,
    Workspace,
)
from safe_filters.bullet import pybullet


def scenery(client):
    shapes = [
        {"shapeType": pybullet.GEOM_CYLINDER, "radius": 0.1, "height": 0.3},
        {"shapeType": pybullet.GEOM_CAPSULE, "radius": 0.05, "height": 0.3},
        {
            "shapeType": pybullet.GEOM_MESH,
            "fileName": f"{pybullet_data.getDataPath()}/duck_vhacd.obj",
            "meshScale": [0.2] * 3,
        },
    ]
    places = [(0.5, 0.4, 0.5), (-0.5, 0.2, 0.6), (0, -0.6, 0.5)]
    return [
        pybullet.createMultiBody(
            0,
            pybullet.createCollisionShape(**shape, physicsClientId=client),
            -1,
            place,
            (0.6, 0, 0, 0.8),
            physicsClientId=client,
        )
        for shape, place in zip(shapes, places, strict=True)
    ]


@pytest.mark.parametrize("name", ["kuka", "panda", 1, 3])
def test_margins_agree_with_pybullet(name):
    with Arm(name) as arm:
        constraints = [
            JointLimits(),
            SpeedLimit(2.0),
            ToolSpeedLimit(1.0, arm.tool),
            KeepOutSphere((0.4, 0, 0.5), 0.15, name="sphere"),
            KeepOutBox((-0.4, 0, 0.5), (0.1, 0.2, 0.02), (0.5, 0.5, 0.1, 0.7), name="box"),
            KeepOutHalfSpace((0.5, 0, 0), (-1, 0.2, 0.1), name="wall"),
            Workspace((-0.7, -0.7, -0.5), (0.7, 0.8, 1.3)),
            AvoidBodies(scenery(arm.client)),
            *([SelfCollision()] if name in ("kuka", "panda") else []),
        ]
        gauge, rng = arm.robot.gauge(constraints), np.random.default_rng(0)
        referee = Referee(arm.body, arm.client, arm.joints, constraints, sight=3.0)
        for _ in range(25):
            arm.put(rng.uniform(*arm.limits), rng.normal(size=len(arm.joints)))
            ours = dict(zip(gauge.names, gauge(arm.robot.read_state()[None])[0], strict=True))
            for constraint, theirs in referee.margins().items():
                if theirs > 0:  # PyBullet rounds a box's edges by up to 1 mm
                    assert -2e-3 < ours[constraint] - theirs < 2e-4, constraint
                else:
                    assert ours[constraint] < 1e-4, constraint


def test_power_and_user_margins():
    with Arm("kuka") as arm:
        gauge = arm.robot.gauge([PowerLimit(10.0), Margin(lambda state: [1 - state[0], 2 - state[7]], "own")])
        state = np.append(np.full(7, 0.25), [1, -1, 2, 0, 0, 0, 0])
        assert gauge(state[None], np.array([[3.0, 5, 1, 9, 9, 9, 9]])).tolist() == [[5.0, 0.75]]
        with pytest.raises(ValueError, match="actions"):
            gauge(state[None])


def test_follows_a_moved_zone_and_a_moved_base():
    with Arm("kuka") as arm:
        zone = KeepOutSphere((0.5, 0, 0.5), 0.1)
        gauge, state = arm.robot.gauge([zone]), arm.robot.read_state()[None]
        before = gauge(state)
        zone.center = (1.5, 0, 0.5)
        assert gauge(state) == pytest.approx(before + 1, abs=0.01)
        position, orientation = pybullet.getBasePositionAndOrientation(arm.body, arm.client)
        pybullet.resetBasePositionAndOrientation(
            arm.body, np.add(position, (1, 0, 0)), orientation, arm.client
        )
        arm.robot.reset()
        assert gauge(state) == pytest.approx(before, abs=1e-5)
