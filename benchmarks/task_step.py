"""Each task's `step`, beside a bare loop that applies the forces, steps the physics and reads the state.

python benchmarks/task_step.py
"""

import time
from functools import partial

import gymnasium as gym
import numpy as np

from safe_envs import car_reach, quadrotor
from safe_filters.bullet import pybullet


def by_torque(task, action):
    body, client, joints, forces = task.body, task.client, task._joints, (action * task._scale).tolist()
    for _ in range(task.substeps):
        pybullet.setJointMotorControlArray(
            body, joints, pybullet.TORQUE_CONTROL, forces=forces, physicsClientId=client
        )
        pybullet.stepSimulation(client)
        pybullet.getJointStates(body, task._movable, client)


def by_velocity(task, action):
    motors = {
        "targetVelocities": action * task._scale,
        "forces": task._efforts,
        "physicsClientId": task.client,
    }
    pybullet.setJointMotorControlArray(task.body, task._joints, pybullet.VELOCITY_CONTROL, **motors)
    for _ in range(task.substeps):
        pybullet.stepSimulation(task.client)
        pybullet.getJointStates(task.body, task._movable, task.client)


def by_rotors(task, action):
    body, client, (thrust, *torque) = task.body, task.client, quadrotor.wrench(action.astype(float))
    for _ in range(task.substeps):
        pybullet.applyExternalForce(body, -1, (0, 0, thrust), (0, 0, 0), pybullet.LINK_FRAME, client)
        pybullet.applyExternalTorque(body, -1, torque, pybullet.LINK_FRAME, client)
        pybullet.stepSimulation(client)
        pybullet.getBasePositionAndOrientation(body, client)
        pybullet.getBaseVelocity(body, client)


def by_wheels(task, action):
    body, client, forces = task.body, task.client, (action * car_reach.TORQUE).tolist()
    for _ in range(task.substeps):
        pybullet.setJointMotorControlArray(
            body, (0, 1), pybullet.TORQUE_CONTROL, forces=forces, physicsClientId=client
        )
        pybullet.stepSimulation(client)
        pybullet.getBasePositionAndOrientation(body, client)
        pybullet.getBaseVelocity(body, client)


BARE = {
    "PointReach": by_torque,
    "CartPoleSwingUp": by_torque,
    "ArmReach": by_velocity,
    "QuadrotorReach": by_rotors,
    "CarReach": by_wheels,
}


def time_task(name, episodes=30):
    """Return the median seconds of `step` and of the bare loop, which take turns on the same episodes."""
    times = [], []
    with gym.make(f"SafeControl/{name}-v0") as env:
        task = env.unwrapped
        for seed in range(episodes):
            actions = (
                np.random.default_rng(seed).uniform(-0.5, 0.5, (20, task.action_size)).astype(np.float32)
            )
            for step, kept in zip((env.step, partial(BARE[name], task)), times, strict=True):
                env.reset(seed=seed)
                for action in actions:
                    start = time.perf_counter()
                    step(action)
                    kept.append(time.perf_counter() - start)
    return np.median(times, axis=1)


if __name__ == "__main__":
    for name in BARE:
        step, bare = 1e6 * time_task(name)
        print(
            f"{name:16} {step:4.0f} us, bare {bare:4.0f} us: {step / bare:.2f} times, {step - bare:.0f} us more"
        )
