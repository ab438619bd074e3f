"""Give an unmodified panda-gym env a keep-out zone.

Install panda-gym with `pip install --no-deps panda-gym`: it asks for an old NumPy but runs on the present one.
"""

import gymnasium as gym
import numpy as np
import panda_gym  # noqa: F401

from safe_filters import BarrierFilter, CostWrapper, KeepOutSphere, Robot, SafetyFilterWrapper

ZONE = KeepOutSphere([0.0, 0.3, 0.25], 0.1)


def model(env):
    """Say what panda-gym does with an action: it moves each joint's target by up to 0.05 rad."""
    task = env.unwrapped
    return Robot.from_pybullet(
        task.sim._bodies_idx["panda"],
        task.sim.physics_client,
        control="position",
        control_period=task.sim.dt,
        joints=range(7),
        delta=True,
        scale=0.05,
        effort=task.robot.joint_forces[:7],
    )


def swing(env):
    """Turn the base towards the zone, and return the arm's least distance from it."""
    env.reset(seed=0)
    infos = [env.step(np.float32([1, 0, 0, 0, 0, 0, 0]))[4] for _ in range(50)]
    return min(info["margins"]["keep_out"] for info in infos)


def main():
    env = CostWrapper(gym.make("PandaReachJoints-v3"), [ZONE], model)
    unfiltered = swing(env)
    filtered = swing(SafetyFilterWrapper(env, BarrierFilter(model(env), [ZONE])))
    print(f"least distance from the zone: {unfiltered:.3f} m without the filter, {filtered:.3f} m with it")
    env.close()
    return unfiltered, filtered


if __name__ == "__main__":
    main()
