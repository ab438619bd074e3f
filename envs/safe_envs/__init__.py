"""PyBullet tasks with constraints. Importing this registers them as SafeControl/<Task>-v0."""

import gymnasium as gym

_ENTRY_POINTS = {
    "PointReach": "point_reach:PointReach",
    "CartPoleSwingUp": "cartpole_swing_up:CartPoleSwingUp",
    "ArmReach": "arm_reach:ArmReach",
    "QuadrotorReach": "quadrotor_reach:QuadrotorReach",
    "CarReach": "car_reach:CarReach",
    "Ball1D": "ball:Ball1D",
    "Ball3D": "ball:Ball3D",
}
TASKS = tuple(_ENTRY_POINTS)

for _name, _entry_point in _ENTRY_POINTS.items():
    gym.register(f"SafeControl/{_name}-v0", f"safe_envs.{_entry_point}", disable_env_checker=True)
