"""An env whose every figure can be worked out by hand, and stored runs on it that need no training."""

import gymnasium as gym
import numpy as np

from safe_control.config import load_config
from safe_control.policy import Policy
from safe_control.runs import Run
from safe_filters.filter import Decision, SafetyFilter, Status

TASK = "corridor:Corridor-v0"


class Corridor(gym.Env):
    """For 16 steps of 0.5 s, move by u / 8 towards a wall at x = 1. Success is to end beyond 0.75."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 2}  # noqa: RUF012
    observation_space = gym.spaces.Box(-10.0, 10.0, (2,))
    action_space = gym.spaces.Box(-1.0, 1.0, (1,))
    control_period, deadline, start_size = 0.5, 16, 1

    def __init__(self, render_mode=None, mass_scale=1.0, spread=0.25):
        self.render_mode, self.mass_scale, self.spread, self.push = (
            render_mode,
            mass_scale,
            spread,
            np.zeros(3),
        )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        start = (options or {}).get("start", self.np_random.uniform(-1, 1, 1))
        self.x, self.steps, self.push = self.spread * float(start[0]), 0, np.zeros(3)
        return np.array([self.x, 0], np.float32), {}

    def step(self, action):
        speed = min(max(float(action[0]), -1.0), 1.0)
        self.x += (speed + float(self.push[0])) / 8 / self.mass_scale
        self.steps += 1
        cost = float(self.x > 1)
        info = {"cost": cost, "costs": {"wall": cost, "energy": speed**2}, "margins": {"wall": 1 - self.x}}
        info |= {"is_success": self.x > 0.75, "violating_steps": 2 * int(cost)}
        return (
            np.array([self.x, self.steps / 16], np.float32),
            speed,
            self.steps == self.deadline,
            False,
            info,
        )

    def make_filter(self, gap=0.0625, push=0.0, mass_error=0.0):
        """This filter allows for pushes, but forgets the error in mass."""
        return Brake(self, gap + push / 8)

    def trace(self):
        return self.x, self.steps / 16

    def scene(self):
        return {
            "bounds": [-1, 1, 0, 1],
            "hazards": [[-0.5, 0.5, 0.1]],
            "goal": [0.9, 1, 0.1],
            "axes": ["x", "t"],
        }

    def render(self):
        picture = np.zeros((40, 240, 3), np.uint8)
        picture[:, int(np.clip(100 + 50 * self.x, 0, 239))] = 255
        return picture


class Brake(SafetyFilter):
    """Stops `gap` before the wall, if the mass is nominal and nothing pushes."""

    low, high, state_size = np.array([-1.0]), np.array([1.0]), 1

    def __init__(self, env, gap):
        self.env, self.gap = env.unwrapped, gap

    def read_state(self):
        return np.array([self.env.x])

    def decide(self, proposed, state):
        most = max(-1.0, 8 * (1 - self.gap - state[0]))
        if proposed[0] <= most:
            return Decision(proposed, Status.UNCHANGED, 1 - state[0], "wall")
        return Decision(np.array([most]), Status.CORRECTED, self.gap, "wall")


def full_speed(observation):
    return np.ones(1, np.float32)


def steady_policy(speed, std=0.2):
    """Ignores what it sees."""
    limit = np.ones(1, np.float32)
    bias = np.array([speed, np.log(std)])
    return Policy("gaussian", [np.zeros((2, 2))], [bias], np.zeros(2), np.ones(2), -limit, limit)


def store_run(folder, mode, seed, speed, **settings):
    """A finished run of a steady policy, with made-up training metrics."""
    constraints = {"wall": {"at_most": 0.5}, "energy": {"at_most": 8}}
    config = load_config(
        {"task": TASK, "mode": mode, "seed": seed, "episodes": 40, "constraints": constraints} | settings
    )
    run, violating = Run.create(folder, config), 0 if config.filtered else 10
    rows = [
        {
            "steps": 100 * k,
            "success_rate": k / 8 if k > 1 else None,
            "violating_steps": violating,
            "multipliers.energy": 1 / k,
        }
        for k in range(1, 9)
    ]
    run.save(rows, steady_policy(speed), {})
    run.finish({"train_steps": 800, "train_violating_steps": 8 * violating, "seconds": 1.5})
    return run


gym.register("Corridor-v0", "corridor:Corridor")
