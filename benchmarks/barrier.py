"""Time the barrier filter on the Panda, by torque at 240 Hz, against its physics step and against cbfpy.

    python -m venv new && new/bin/pip install 'cbfpy[elastiqp]==0.1.0' frax==0.1.0
    python -m venv old && old/bin/pip install cbfpy==0.1.0 frax==0.1.0 jax==0.4.30 jaxlib==0.4.30
    python benchmarks/barrier.py --elastiqp new/bin/python --qpax old/bin/python --cold

Each back end gets the JAX that suits it: ElastiQP needs a recent one, and qpax is quicker on 0.4.30.
The filter runs in closed loop under three kinds of input. The peer then filters the same actions in the same
states. A batch is 64 filters, each replaying its own stretch of those states.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pybullet_data
import typer
from rich.console import Console
from rich.table import Table

import safe_filters
from safe_filters.bullet import pybullet

JOINTS, BATCH, TOP_SPEED, RADIUS = list(range(7)), 64, 2.0, 0.06
HOME = np.array([0.0, -0.3, 0.0, -2.2, 0.0, 1.9, 0.8])
EFFORTS = np.array([87.0] * 4 + [12.0] * 3)
TURNS = np.linspace(0.7, 2 * np.pi - 0.7, 14)
CENTERS = np.column_stack([0.55 * np.cos(TURNS), 0.55 * np.sin(TURNS), 0.25 + 0.25 * (np.arange(14) % 3)])
INPUTS = ("tracking", "random", "bang-bang")


def load_panda():
    pybullet.connect(pybullet.DIRECT)
    pybullet.setGravity(0, 0, -9.81)
    body = pybullet.loadURDF(f"{pybullet_data.getDataPath()}/franka_panda/panda.urdf", useFixedBase=True)
    pybullet.setJointMotorControlArray(body, JOINTS, pybullet.VELOCITY_CONTROL, forces=[0] * 7)
    go_home(body)
    return body


def go_home(body):
    for joint, angle in zip(JOINTS, HOME, strict=True):
        pybullet.resetJointState(body, joint, angle, 0.0)


def make_guard(body, centers=CENTERS):
    robot = safe_filters.Robot.from_pybullet(body, control="torque", control_period=1 / 240, joints=JOINTS)
    zones = [safe_filters.KeepOutSphere(center, RADIUS) for center in centers]
    return safe_filters.BarrierFilter(
        robot, [safe_filters.JointLimits(), safe_filters.SpeedLimit(TOP_SPEED), *zones]
    )


def propose(kind, body, state, goal, rng):
    """Tracking is computed torque towards a goal, heedless of the constraints. Goals change twice a second."""
    if kind == "random":
        return rng.uniform(-EFFORTS, EFFORTS)
    if kind == "bang-bang":
        return np.sign(goal - HOME) * EFFORTS
    acceleration = [*(16 * (goal - state[:7]) - 8 * state[9:16]), 0.0, 0.0]
    return np.array(
        pybullet.calculateInverseDynamics(body, list(state[:9]), list(state[9:]), acceleration)[:7]
    )


def drive(kind, body, guard, steps, seed=0):
    """Return each step's state, proposed action, status, and microseconds in the filter and in physics."""
    rng, rows = np.random.default_rng(seed), []
    go_home(body)
    guard.reset()
    for step in range(steps):
        if step % 120 == 0:
            goal = HOME + rng.uniform(-1.2, 1.2, 7)
        state = guard.read_state()
        action = propose(kind, body, state, goal, rng)
        start = time.perf_counter()
        result = guard(action)
        filtering = time.perf_counter() - start
        pybullet.setJointMotorControlArray(body, JOINTS, pybullet.TORQUE_CONTROL, forces=result.action)
        start = time.perf_counter()
        pybullet.stepSimulation()
        rows.append((state, action, str(result.status), 1e6 * filtering, 1e6 * (time.perf_counter() - start)))
    return [np.array(column) for column in zip(*rows, strict=True)]


def time_replay(guard, states, actions):
    """Return the median microseconds of a call, timed as the peer is: given the state, with no physics between."""
    times = []
    for state, action in zip(states, actions, strict=True):
        start = time.perf_counter()
        guard(action, state)
        times.append(time.perf_counter() - start)
    return 1e6 * np.median(times)


def time_batches(guards, states, actions):
    """Return the median microseconds for each env."""
    times, stretch = [], len(states) // BATCH
    for step in range(stretch):
        start = time.perf_counter()
        for guard, state, action in zip(guards, states[step::stretch], actions[step::stretch], strict=True):
            guard(action, state)
        times.append(time.perf_counter() - start)
    return 1e6 * np.median(times) / BATCH


def time_start():
    """Print the seconds from a loaded simulation to the first corrected action, imports included."""
    body = load_panda()
    start = time.perf_counter()
    guard = make_guard(body)
    assert guard(EFFORTS).status == "corrected"
    print(time.perf_counter() - start)


def last_line(*command, **environment):
    output = subprocess.check_output(
        command, env=os.environ | environment, cwd=Path(__file__).parent, text=True
    )
    return json.loads(output.splitlines()[-1])


def main(
    elastiqp: Path | None = None,
    qpax: Path | None = None,
    cold: bool = False,
    stretch: int = 200,
    seed: int = 0,
):
    peers = {name: python for name, python in {"elastiqp": elastiqp, "qpax": qpax}.items() if python}
    body = load_panda()
    guard = make_guard(body)
    guard(EFFORTS)
    guards = [guard.for_new_env(None) for _ in range(BATCH)]
    pairs = len(guard.forecast._scene.pairs)
    print(f"{pairs + 2 * len(guard.forecast._scene.bounds)} constraints")

    figures, problem = {}, {}
    for kind in INPUTS:
        states, actions, statuses, calls, physics = drive(kind, body, guard, stretch * BATCH, seed)
        problem[f"{kind} states"], problem[f"{kind} actions"] = (
            np.delete(states, [7, 8, 16, 17], axis=1),
            actions,
        )
        figures[kind] = {
            "corrected (%)": 100 * np.mean(statuses == "corrected"),
            "relaxed or fallback (%)": 100 * np.isin(statuses, ["relaxed", "fallback"]).mean(),
            "physics step (us)": np.median(physics),
            "call (us)": np.median(calls),
            "call, if corrected (us)": np.median(calls[statuses == "corrected"]),
            "call / physics step": np.median(calls) / np.median(physics),
            "p99 / median": np.quantile(calls, 0.99) / np.median(calls),
            "replayed call (us)": time_replay(guard, states, actions),
            "batch (us an env)": time_batches(guards, states, actions),
        }

    with tempfile.TemporaryDirectory() as folder:
        limits = guard.model.body.limits[:7]
        scene = {"centers": CENTERS, "radius": RADIUS, "shapes": pairs // len(CENTERS), "limits": limits}
        np.savez(f"{folder}/problem.npz", **problem, **scene, speed=TOP_SPEED, efforts=EFFORTS, batch=BATCH)
        for backend, peer in peers.items():
            times = last_line(peer.absolute(), "barrier_peer.py", f"{folder}/problem.npz", backend, *INPUTS)
            print(f"cbfpy with {backend}: {times['barriers']} barriers, starts in {times['start']:.1f} s")
            for kind, own in figures.items():
                single, batch = times[kind]
                own[f"{backend}: call (us)"], own[f"{backend}: batch (us an env)"] = single, batch
                own[f"{backend} / ours: call"] = single / own["call (us)"]
                own[f"{backend} / ours: replayed call"] = single / own["replayed call (us)"]
                own[f"{backend} / ours: batch"] = batch / own["batch (us an env)"]
        start = sys.executable, "-c", "import barrier; barrier.time_start()"
        print(f"the filter starts in {last_line(*start):.1f} s")
        if cold:
            print(f"with an empty Numba cache, in {last_line(*start, NUMBA_CACHE_DIR=folder):.1f} s")

    table = Table("medians", *INPUTS)
    for name in figures[INPUTS[0]]:
        table.add_row(name, *(f"{figures[kind][name]:.2f}" for kind in INPUTS))
    Console().print(table)


if __name__ == "__main__":
    typer.run(main)
