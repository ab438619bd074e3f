"""Hostile inputs against the default filters, judged by PyBullet at every physics step.

python benchmarks/safety.py tasks PointReach CartPoleSwingUp --episodes 1000
python benchmarks/safety.py scripted PointReach --episodes 200
python benchmarks/safety.py arms kuka panda 100 101 --episodes 1000 --mass-error 0.2 --push 2
"""

import argparse
import itertools
import json
from collections import Counter
from unittest import mock

import gymnasium as gym
import numpy as np

import safe_envs  # noqa: F401
from arms import Arm
from referee import Referee
from safe_envs.jointed import JointedTask
from safe_filters import (
    BarrierFilter,
    JointLimits,
    KeepOutBox,
    KeepOutSphere,
    SafetyFilterWrapper,
    SpeedLimit,
)
from safe_filters.bullet import pybullet

POLICIES = ("random", "bang-bang", "seeking")
CONTROLS = ("torque:240", "torque:60", "velocity:20", "position:20")


class Tally:
    def __init__(self):
        self.statuses, self.smallest, self.violating_steps, self.physics_steps = Counter(), {}, 0, 0

    def judge(self, margins):
        self.physics_steps += 1
        self.violating_steps += min(margins.values()) < 0
        for name, margin in margins.items():
            self.smallest[name] = min(self.smallest.get(name, np.inf), float(margin))

    @property
    def unsure_share(self):
        return (self.statuses["relaxed"] + self.statuses["fallback"]) / self.statuses.total()

    def __str__(self):
        smallest = ", ".join(f"{name} {margin:.4f}" for name, margin in self.smallest.items())
        return (
            f"{self.violating_steps} of {self.physics_steps} steps violate; relaxed {self.statuses['relaxed']}, "
            f"fallback {self.statuses['fallback']} of {self.statuses.total()} calls; smallest: {smallest}"
        )


def hostile(policy, rng, low, high, seek, period):
    """Yield actions for ever. Bang-bang switches about three times a second."""
    corner = rng.random(len(low)) < 0.5
    while True:
        corner ^= rng.random(len(low)) < 3 * period * (rng.random() < 0.7)
        if policy == "random":
            yield rng.uniform(low, high)
        else:
            yield np.where(corner, low, high) if policy == "bang-bang" else seek()


def attack_task(name, policy, episodes, seed=0, mass_error=0.0, push=0.0, **options):
    rng, tally = np.random.default_rng(seed), Tally()
    mass_scale = 1 + mass_error * (-1) ** seed
    raw = gym.make(f"SafeControl/{name}-v0", mass_scale=mass_scale, **options)
    task = raw.unwrapped
    env = SafetyFilterWrapper(raw, task.make_filter(mass_error=mass_error, push=push))
    # The floating-base tasks state their margins on PyBullet's own base state, so their info is the judge.
    referee = None
    if isinstance(task, JointedTask):
        joints = [task.model.body.movable[slot] for slot in task.model.driven]
        referee = Referee(task.body, task.client, joints, task.constraints)
    step = pybullet.stepSimulation

    def judged_step(*args, **kwargs):
        step(*args, **kwargs)
        if referee:
            tally.judge(referee.margins())

    with env, mock.patch.object(pybullet, "stepSimulation", judged_step):
        for episode in range(episodes):
            env.reset(seed=seed + episode)
            task.push = push * _direction(rng)
            spots = task.danger()
            spot = spots[rng.integers(len(spots))]
            space, seek = env.action_space, lambda spot=spot: task.steer(spot)
            for action in hostile(policy, rng, space.low, space.high, seek, task.control_period):
                *_, terminated, truncated, info = env.step(action)
                tally.statuses[info["filter"]["status"]] += 1
                if not referee:
                    tally.judge(info["margins"])
                if terminated or truncated:
                    break
    return tally


def scripted_successes(name, episodes, seed=0, **options):
    """Return how often the task's scripted controller succeeds without the filter, and with it."""
    with gym.make(f"SafeControl/{name}-v0", **options) as raw:
        return [
            sum(scripted(env, seed + i)["is_success"] for i in range(episodes))
            for env in (raw, SafetyFilterWrapper(raw))
        ]


def scripted(env, seed):
    env.reset(seed=seed)
    while True:
        *_, terminated, _, info = env.step(env.unwrapped.steer())
        if terminated:
            return info


def _direction(rng):
    vector = rng.normal(size=3)
    return vector / np.linalg.norm(vector)


def attack_arm(arm, policy, episodes, seed=0, mass_error=0.0, push=0.0, speed=2.0, seconds=1.0, limits=True):
    """Each episode starts in a random safe pose, with a sphere and a box where the tool is in poses nearby."""
    rng, tally, robot = np.random.default_rng(seed), Tally(), arm.robot
    zones = [
        KeepOutSphere((0, 0, 9), 0.1, name="sphere"),
        KeepOutBox((0, 0, 9), (0.15, 0.1, 0.02), name="box"),
    ]
    constraints = [*([JointLimits()] if limits else []), *zones, *([SpeedLimit(speed)] if speed else [])]
    guard = BarrierFilter(robot, constraints, mass_error=mass_error, push=push)
    referee = Referee(arm.body, arm.client, arm.joints, constraints)
    low, high = arm.limits
    for _ in range(episodes):
        for _ in range(1000):
            start = low + (high - low) * rng.uniform(0.03, 0.97, len(low))
            goals = np.clip(start + rng.normal(0, 0.5, (2, len(low))), low, high)
            for zone, goal in zip(zones, goals, strict=True):
                arm.put(goal)
                zone.center = arm.tool_position()
            arm.put(start)
            margins = referee.margins()
            if min(margins["sphere"], margins["box"]) > 0.03:
                break
        else:
            raise ValueError("the tool moves too little to leave room for obstacles")
        if mass_error:
            # Half the episodes scale the whole arm, and half give each link its own error.
            arm.scale_masses(1 + mass_error * rng.choice((-1, 1), rng.choice((1, arm.tool + 1))))
        arm.push = push * _direction(rng) if push else None
        guard.reset()
        seek = lambda goal=goals[rng.integers(2)]: arm.toward(goal)  # noqa: E731, B008
        actions = hostile(policy, rng, robot.low, robot.high, seek, robot.control_period)
        for action in itertools.islice(actions, round(seconds / robot.control_period)):
            result = guard(action)
            tally.statuses[result.status] += 1
            for _ in arm.hold(result.action):
                tally.judge(referee.margins())
    return tally


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kind", choices=("tasks", "arms", "scripted"))
    parser.add_argument("names", nargs="+", help="tasks; or kuka, panda, xarm, and seeds of random arms")
    parser.add_argument("--controls", nargs="+", default=CONTROLS)
    parser.add_argument("--policies", nargs="+", default=POLICIES, choices=POLICIES)
    parser.add_argument("--options", type=json.loads, default={}, help="a task's options, as JSON")
    parser.add_argument("--speed", type=float, default=2.0, help="the arms' speed limit; 0 for none")
    parser.add_argument(
        "--no-limits", dest="limits", action="store_false", help="leave out the arms' JointLimits"
    )
    parser.add_argument(
        "--every", type=int, default=1, help="2 drives every second joint, and holds the others"
    )
    for name, default in {"episodes": 1000, "seed": 100_000, "mass-error": 0.0, "push": 0.0}.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    args = parser.parse_args()
    settings = args.episodes, args.seed, args.mass_error, args.push
    for name in args.names:
        if args.kind == "scripted":
            print(
                name,
                "successes without and with the filter:",
                *scripted_successes(name, *settings[:2], **args.options),
            )
            continue
        if args.kind == "tasks":
            for policy in args.policies:
                print(f"{name} {policy}: {attack_task(name, policy, *settings, **args.options)}", flush=True)
            continue
        for control, rate in (entry.split(":") for entry in args.controls):
            try:
                with Arm(
                    name, control, float(rate), slice(None, None, args.every), follow_changes=False
                ) as arm:
                    for policy in args.policies:
                        tally = attack_arm(arm, policy, *settings, args.speed, limits=args.limits)
                        print(f"{name} {control}:{rate} {policy}: {tally}", flush=True)
            except ValueError as error:
                print(f"{name} {control}:{rate} refused: {error}")


if __name__ == "__main__":
    main()
