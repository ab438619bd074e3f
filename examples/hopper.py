"""Give a task that someone else wrote, the Hopper of pybullet-envs-gymnasium, its energy and speed.

pip install pybullet-envs-gymnasium
safe-control compare configs/hopper.yaml
"""

import gymnasium as gym
import numpy as np

STEPS, PERIOD = 150, 0.0165  # an episode lasts 2.5 s, unless the robot falls
RESISTANCE = 0.01  # W / (N m)^2


class Metered(gym.Wrapper):
    """Adds `energy` (J), `speed`, whose sum is the mean speed over 2.5 s (m/s), and a cost for falling.

    Success is a whole episode without a fall.
    """

    def _pose(self):
        robot = self.unwrapped.robot
        return robot.body_real_xyz[0], np.array([joint.get_position() for joint in robot.ordered_joints])

    def reset(self, **options):
        result = self.env.reset(**options)
        self._before = self._pose()
        return result

    def step(self, action):
        observation, reward, fell, out_of_time, _ = self.env.step(action)
        robot, (start, angles) = self.unwrapped.robot, self._before
        self._before = end, turned = self._pose()
        torques = np.clip(action, -1, 1) * [robot.power * joint.power_coef for joint in robot.ordered_joints]
        energy = float(
            np.maximum(torques * (turned - angles), 0).sum() + RESISTANCE * PERIOD * torques @ torques
        )
        costs = {"energy": energy, "speed": (end - start) / (STEPS * PERIOD)}
        info = {"costs": costs, "energy": energy, "cost": float(fell), "is_success": not fell}
        return observation, reward, fell, out_of_time, info


def make_hopper(**options):
    return Metered(gym.make("pybullet_envs_gymnasium:HopperBulletEnv-v0", STEPS, True, **options))


gym.register("MeteredHopper-v0", make_hopper)
