"""What speed.py times. A case maps a size to a call, and to a function that makes the baseline's call.

Imports are inside the cases, so that each one's memory is its own.
"""

import itertools
from contextlib import ExitStack
from functools import partial

import numpy as np

POINT = "safe_envs:SafeControl/PointReach-v0"
CLEAN_UP = ExitStack()


def compiled(rows):
    from compile_problem import draw, nearest_point
    from safe_filters import compile_problem

    rng, problem = np.random.default_rng(1), nearest_point(7, rows)
    solve, cases = compile_problem(problem), itertools.cycle([draw(7, rows, rng) for _ in range(50)])

    def by_cvxpy():
        for name, value in next(cases).items():
            problem.param_dict[name].value = value
        problem.solve("DAQP")

    return lambda: solve(**next(cases))["u"], lambda: by_cvxpy


def filter_call(spheres):
    import barrier
    from safe_filters.bullet import pybullet

    if pybullet.isConnected():  # from the smaller size
        pybullet.disconnect()
    body, turns = barrier.load_panda(), np.linspace(0.7, 5.6, spheres)
    centers = np.column_stack([0.6 * np.cos(turns), 0.6 * np.sin(turns), 0.5 + 0.3 * np.sin(7 * turns)])
    guard = barrier.make_guard(body, centers)
    states, actions, *_ = barrier.drive("random", body, guard, 300)
    calls = itertools.cycle(zip(actions, states, strict=True))
    return lambda: guard(*next(calls)), lambda: pybullet.stepSimulation


def _play(env, steps):
    env.reset(seed=0)
    for action in np.random.default_rng(0).uniform(-1, 1, (steps, *env.action_space.shape)):
        if env.step(action)[2] is True:
            env.reset()


def wrapper(steps):
    import gymnasium as gym

    from safe_filters import SafetyFilterWrapper

    return partial(_play, SafetyFilterWrapper(gym.make(POINT)), steps), lambda: partial(
        _play, gym.make(POINT), steps
    )


def vector_env(count):
    import gymnasium as gym

    from safe_filters import VectorSafetyFilterWrapper

    make = partial(gym.make_vec, POINT, count, "sync")
    return partial(_play, VectorSafetyFilterWrapper(make()), 40), lambda: partial(_play, make(), 40)


def training(mode, steps):
    import training_speed

    training_speed.torch.set_num_threads(1)
    algorithm = training_speed.build("PointReach", 16, mode, batch=steps)

    def stock():
        CLEAN_UP.enter_context(training_speed.connected(None))
        iterate = training_speed.stock_rllib("PointReach", 16, steps)
        iterate()
        return iterate

    # Stock RLlib's time for each step does not depend on the batch, so one size is enough.
    return algorithm.train, stock if steps <= training_speed.BATCH else None


def evaluation(episodes):
    import evaluation_speed as peer

    model = peer.PPO("MlpPolicy", env := peer.make_env("PointReach"), seed=0, device="cpu")
    peer.torch.set_num_threads(1)
    policy = peer.as_our_policy(model, env.action_space)
    return partial(peer.ours, policy, episodes, 1), lambda: partial(peer.theirs, model, 1, episodes)


def solving(states):
    import cmdp

    problem = cmdp.grid_problem(round(states**0.5))
    return partial(cmdp.solve, problem), lambda: partial(cmdp.solve_whole, problem)


def frontier(states):
    from dataclasses import replace

    import cmdp
    from safe_control import frontier

    problem = replace(cmdp.grid_problem(round(states**0.5)), constraints={})
    return partial(frontier, problem, maximize=["gain"], minimize=["a"]), None


def report(episodes):
    from joblib.externals.loky import get_reusable_executor

    from safe_control import report, train
    from safe_control.evaluation.results import evaluate_runs

    config = {"task": "PointReach", "steps": 2048, "episodes": episodes}
    runs = [train(config | {"mode": mode}) for mode in ("lagrangian", "filtered")]
    for result in evaluate_runs(runs, episodes):
        result.save()
    get_reusable_executor().shutdown()  # or this process would wait minutes for its idle workers
    return partial(report, [run.folder for run in runs]), None


# For each name: the case, the usual size, its unit, and the baseline.
CASES = {
    "compiled QP": (compiled, 50, "rows", "`problem.solve()` with DAQP"),
    "filter call": (filter_call, 14, "obstacles", "a physics step of that Panda"),
    "wrapper": (wrapper, 200, "steps", "the env without a filter"),
    "vector env": (vector_env, 8, "envs", "the envs without filters"),
    **{
        f"training, {mode}": (partial(training, mode), 2048, "steps", "stock RLlib, with no filter or budget")
        for mode in ("unconstrained", "lagrangian", "filtered", "combined")
    },
    "evaluate": (evaluation, 50, "episodes", "Stable-Baselines3's `evaluate_policy`"),
    "solve": (solving, 1000, "states", "Clarabel on the whole program"),
    "frontier": (frontier, 40, "states", ""),
    "report": (report, 100, "episodes", ""),
}
