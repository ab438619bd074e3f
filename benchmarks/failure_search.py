"""Episodes until the first violation of a weakened PointReach filter: the search, and random sampling.

python benchmarks/failure_search.py --push 0.4     # pushes that the filter was not told of
python benchmarks/failure_search.py --mass 1.5     # a robot heavier than the filter's model
"""

import math
import tempfile

import numpy as np
import typer

import safe_control
from safe_control.evaluation.adversary import Adversary
from safe_control.evaluation.counterexample import deepest
from safe_control.evaluation.statistics import rate_interval
from safe_control.evaluation.subjects import open_subject

TASK = "PointReach"


def searched(trial: int, push: float, mass: float, most: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        result = safe_control.search(
            task=TASK, push=push, stress={"mass": mass}, seed=trial, episodes=most, animate=False, out=folder
        )
    return result["episodes"] if result["counterexamples"] else math.inf


def random_actions(push: float, mass: float, samples: int) -> int:
    """Failures of the random policy, under pushes of the full size in random directions."""
    trial = open_subject("random").trial(TASK, filter=True, stress={"mass": mass, "push": push})
    return int(trial.run(range(samples))["violated"].sum())


def random_plans(push: float, mass: float, samples: int) -> int:
    """Failures among uniform draws from the search's own box. Held actions make this the stronger rival."""
    env = open_subject("random").trial(TASK, filter=True, stress={"mass": mass}).scenario.make().env
    adversary, rng = Adversary(env, None, push), np.random.default_rng(1)
    episodes = (adversary.play(seed, rng.uniform(-1, 1, adversary.size)) for seed in range(samples))
    return sum(deepest(frames)["margin"] < 0 for frames in episodes)


def median_wait(rate: float) -> float:
    """The median number of independent episodes until one fails."""
    return math.ceil(math.log(0.5) / math.log1p(-rate)) if rate else math.inf


def main(
    push: float = 0.0,
    mass: float = 1.0,
    first: int = 100,
    trials: int = 20,
    most: int = 400,
    samples: int = 4000,
) -> None:
    spent = [searched(trial, push, mass, most) for trial in range(first, first + trials)]
    median = float(np.median(spent))
    print(f"search: median {median:g} episodes, of {sorted(spent)}", flush=True)
    for rival in (random_plans, random_actions):
        failures = rival(push, mass, samples)
        wait, _, least = map(median_wait, rate_interval(failures, samples))
        print(
            f"{rival.__name__}: {failures} of {samples} fail, so a median of {wait:g} episodes: "
            f"{wait / median:.1f} times the search's (at least {least / median:.1f}, at 95%)",
            flush=True,
        )


if __name__ == "__main__":
    typer.run(main)
