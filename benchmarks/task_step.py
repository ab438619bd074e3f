"""Each task's `step`, beside a bare loop that applies the forces, steps the physics and reads the state.

python benchmarks/task_step.py
"""

import time

import gymnasium as gym
import numpy as np

from safe_envs import car_reach, quadrotor
from safe_filters.bullet import pybullet

TASKS = ("PointReach", "CartPoleSwingUp", "ArmReach", "QuadrotorReach", "CarReach")


def bare_step(name, task, action):
    body, client = task.body, task.client
    if name == "QuadrotorReach":
        thrust, *torque = quadrotor.wrench(action.astype(float))
    else:
        joints = (0, 1) if name == "CarReach" else task._joints
        commands = (action * (car_reach.TORQUE if name == "CarReach" else task._scale)).tolist()
    if name == "ArmReach":
        motors = {"targetVelocities": commands, "forces": task._efforts, "physicsClientId": client}
        pybullet.setJointMotorControlArray(body, joints, pybullet.VELOCITY_CONTROL, **motors)
    for _ in range(task.substeps):
        if name == "QuadrotorReach":
            pybullet.applyExternalForce(body, -1, (0, 0, thrust), (0, 0, 0), pybullet.LINK_FRAME, client)
            pybullet.applyExternalTorque(body, -1, torque, pybullet.LINK_FRAME, client)
        elif name != "ArmReach":
            pybullet.setJointMotorControlArray(
                body, joints, pybullet.TORQUE_CONTROL, forces=commands, physicsClientId=client
            )
        pybullet.stepSimulation(client)
        if name in ("QuadrotorReach", "CarReach"):
            pybullet.getBasePositionAndOrientation(body, client)
            pybullet.getBaseVelocity(body, client)
        else:
            pybullet.getJointStates(body, task._movable, client)


def time_task(name, episodes=30):
    """Return the median seconds of `step` and of the bare loop, which take turns on the same episodes."""
    times = [], []
    with gym.make(f"SafeControl/{name}-v0") as env:
        task = env.unwrapped
        for seed in range(episodes):
            actions = np.random.default_rng(seed).uniform(-0.5, 0.5, (20, task.action_size)).astype(np.float32)
            for step, kept in zip((env.step, lambda each: bare_step(name, task, each)), times, strict=True):
                env.reset(seed=seed)
                for action in actions:
                    start = time.perf_counter()
                    step(action)
                    kept.append(time.perf_counter() - start)
    return np.median(times, axis=1)


if __name__ == "__main__":
    for name in TASKS:
        step, bare = 1e6 * time_task(name)
        print(f"{name:16} {step:4.0f} us, bare {bare:4.0f} us: {step / bare:.2f} times, {step - bare:.0f} us more")
