"""Time the predictive filter at horizon 20 on three cart-poles, on the steps where it corrects the action.

    python benchmarks/predictive.py

A time is a whole call of the filter. The baseline is the same filter on the same states, with each of its QPs
given to `problem.solve()`. Random, bang-bang and wall-seeking inputs have equal shares of the steps.
"""

import argparse
import copy
import itertools
import math
import time
from collections import Counter

import cvxpy as cp
import gymnasium as gym
import numpy as np
from numba import njit

import safe_envs  # noqa: F401
from safe_filters import Dynamics, Margin, PredictiveFilter, Status
from safe_filters.correction import TAIL_WEIGHT
from safe_filters.projection import projection_problem
from safety import POLICIES, hostile

HORIZON, EPISODE = 20, 200
BASELINE_EVERY = 10


@njit
def rates(state, force):
    """Gymnasium's CartPole: a 1 kg cart, and a 0.1 kg pole of 1 m."""
    sine, cosine = math.sin(state[2]), math.cos(state[2])
    shared = (force + 0.05 * state[3] ** 2 * sine) / 1.1
    turning = (9.8 * sine - cosine * shared) / (0.5 * (4 / 3 - cosine**2 / 11))
    return shared - 0.05 / 1.1 * turning * cosine, turning


@njit
def limits(state):
    return 2.4 - state[0], 2.4 + state[0], math.radians(12) - state[2], math.radians(12) + state[2]


class Balancing:
    """An upright pole that must stay within 12 degrees, on a track of 2.4 m to each side."""

    def __init__(self, physics_rate, substeps):
        period = 1 / physics_rate

        @njit
        def step(state, action, push, mass_scale):
            acceleration, turning = rates(state, 10 * action[0])
            speed, spin = state[1] + period * acceleration, state[3] + period * turning
            return np.array([state[0] + period * speed, speed, state[2] + period * spin, spin])

        self.step, self.substeps, self.control_period = step, substeps, substeps * period
        model = Dynamics(step, -1, 1, np.zeros(4), substeps=substeps)
        self.guard = PredictiveFilter(model, [Margin(limits)], HORIZON)

    def reset(self, seed):
        self.state = np.random.default_rng(seed).uniform(-0.05, 0.05, 4)

    def seek(self):
        """Balance, about a point beyond the track's end."""
        return np.clip([np.dot([0.1, 0.25, 4.0, 1.0], self.state - [4, 0, 0, 0])], -1, 1)

    def advance(self, action):
        """Return the number of physics steps that violate."""
        violations = 0
        for _ in range(self.substeps):
            self.state = self.step(self.state, action, np.zeros(1), 1.0)
            violations += min(limits(self.state)) < 0
        return violations


class SwingUp:
    def __init__(self):
        self.task = gym.make("SafeControl/CartPoleSwingUp-v0").unwrapped
        self.guard, self.control_period = self.task.make_filter("predictive"), self.task.control_period

    @property
    def state(self):
        return self.guard.read_state()

    def reset(self, seed):
        self.task.reset(seed=seed)

    def seek(self):
        return self.task.steer([3.0, 0.0])

    def advance(self, action):
        return self.task.step(action)[4]["violating_steps"]


class SolvedByCvxpy:
    """Stands in for a filter's compiled QPs, with the same solver."""

    def __init__(self, guard):
        bounds = np.tile(guard.low, HORIZON), np.tile(guard.high, HORIZON)
        weights = np.array([1.0] + [TAIL_WEIGHT] * (HORIZON - 1)) / guard.model.action_scale
        capacity = len(guard.forecast.cuts.bounds)
        self.problems = [
            projection_problem(*bounds, weights, capacity, 1, soft=soft) for soft in (False, True)
        ]

    def __call__(self, cuts, target, soft=False):
        problem = self.problems[soft]
        for name, value in {"rows": cuts.rows, "bounds": cuts.bounds, "target": target}.items():
            problem.param_dict[name].value = value
        try:
            problem.solve(solver=cp.DAQP)
        except cp.SolverError:
            return None
        return problem.var_dict["plan"].value

    def allows(self, plan, tolerance=0.0):
        return True


def timed(guard, action, state):
    start = time.perf_counter()
    result = guard(action, state)
    return result, 1e3 * (time.perf_counter() - start)


def measure(system, episodes):
    rng, guard = np.random.default_rng(0), system.guard
    by_cvxpy, times, pairs, statuses, violations = SolvedByCvxpy(guard), [], [], Counter(), 0
    for seed, policy in itertools.product(range(episodes), POLICIES):
        system.reset(seed)
        guard.reset()
        actions = hostile(policy, rng, guard.low, guard.high, system.seek, system.control_period)
        for action in itertools.islice(actions, EPISODE):
            state, baseline = system.state, copy.copy(guard)
            result, milliseconds = timed(guard, action, state)
            statuses[str(result.status)] += 1
            if result.status == Status.CORRECTED:
                times.append(milliseconds)
                if len(times) % BASELINE_EVERY == 0:
                    baseline._project = by_cvxpy
                    pairs.append((milliseconds, timed(baseline, action, state)[1]))
            violations += system.advance(result.action)
    ours, theirs = np.median(pairs, axis=0)
    median, slow = np.percentile(times, [50, 90])
    return (
        f"median {median:.3f} ms, 90% under {slow:.2f} ms; with problem.solve() {theirs:.2f} ms, "
        f"{theirs / ours:.1f} times as long; {dict(statuses)}; {violations} violating physics steps"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--episodes", type=int, default=4, help="for each kind of input")
    episodes = parser.parse_args().episodes
    print("CartPoleSwingUp:", measure(SwingUp(), episodes), flush=True)
    print("balancing, physics and control at 50 Hz:", measure(Balancing(50, 1), episodes), flush=True)
    print("balancing, physics at 240 Hz and control at 60 Hz:", measure(Balancing(240, 4), episodes))
