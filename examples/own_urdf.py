"""Protect a robot from your own URDF, in your own PyBullet loop."""

from pathlib import Path

import numpy as np
import pybullet

from safe_filters import AvoidBodies, BarrierFilter, JointLimits, Robot, SpeedLimit

JOINTS = [0, 1, 2]


def run(filtered, steps):
    """Drive the crane with wild torques, and return its least distance from a wall, as PyBullet measures it."""
    client = pybullet.connect(pybullet.DIRECT)
    here = {"physicsClientId": client}
    pybullet.setGravity(0, 0, -9.81, **here)
    crane = pybullet.loadURDF(str(Path(__file__).with_name("crane.urdf")), useFixedBase=True, **here)
    slab = pybullet.createCollisionShape(pybullet.GEOM_BOX, halfExtents=[1, 0.05, 1], **here)
    wall = pybullet.createMultiBody(0, slab, basePosition=[0, 0.35, 0.5], **here)
    # PyBullet's default motors would fight the torques.
    pybullet.setJointMotorControlArray(crane, JOINTS, pybullet.VELOCITY_CONTROL, forces=[0, 0, 0], **here)

    robot = Robot.from_pybullet(crane, client_id=client, control="torque", control_period=1 / 240)
    guard = BarrierFilter(robot, [JointLimits(), SpeedLimit(), AvoidBodies(wall)])
    guard.reset()

    rng, nearest = np.random.default_rng(0), np.inf
    for step in range(steps):
        if step % 120 == 0:
            wanted = rng.uniform(guard.low, guard.high)
        torques = guard(wanted).action if filtered else wanted
        pybullet.setJointMotorControlArray(crane, JOINTS, pybullet.TORQUE_CONTROL, forces=torques, **here)
        pybullet.stepSimulation(**here)
        nearest = min(nearest, *(point[8] for point in pybullet.getClosestPoints(crane, wall, 1.0, **here)))
    pybullet.disconnect(**here)
    return nearest


def main(steps=2400):
    unfiltered, filtered = run(False, steps), run(True, steps)
    print(f"least distance from the wall: {unfiltered:.3f} m without the filter, {filtered:.3f} m with it")
    return unfiltered, filtered


if __name__ == "__main__":
    main()
