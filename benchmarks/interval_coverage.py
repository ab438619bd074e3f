"""How often the 95% intervals hold the truth, and how often two copies of one method are called different.

python benchmarks/interval_coverage.py [--trials 1000]
"""

from collections.abc import Callable

import numpy as np
import typer
from scipy import stats

from safe_control.evaluation.statistics import (
    TAIL,
    Interval,
    bootstrap_interval,
    cvar,
    difference_interval,
    rate_interval,
    ratio_scores,
    seed_interval,
)

EPISODES = 200
rng = np.random.default_rng(0)


def rare_cost() -> np.ndarray:
    """One episode in twenty has an exponential cost of mean 1."""
    return (rng.random(EPISODES) < 0.05) * rng.exponential(size=EPISODES)


def successes(spread: float, difficulty: np.ndarray, seeds: int = 3) -> np.ndarray:
    """A method of 80% success. Its seeds differ by `spread`, and some episodes are hard for all."""
    skill = stats.norm.ppf(0.8) * np.sqrt(2 + spread**2) + spread * rng.normal(size=(seeds, 1))
    return (skill + rng.normal(size=(seeds, EPISODES)) > difficulty).astype(float)


def mode_interval(spread: float) -> Interval:
    runs = successes(spread, rng.normal(size=EPISODES))
    return seed_interval([rate_interval(int(run.sum()), EPISODES) for run in runs])


def called_different(spread: float, per_joule: bool) -> bool:
    difficulty = rng.normal(size=EPISODES)
    copies = [successes(spread, difficulty) for _ in range(2)]
    if per_joule:
        energy = [
            np.exp(0.3 * (difficulty + rng.normal(size=runs.shape) + spread * rng.normal(size=(3, 1))))
            for runs in copies
        ]
        copies = [np.array(list(map(ratio_scores, *pair))) for pair in zip(copies, energy, strict=True)]
    return difference_interval(*copies).excludes_zero


def main(trials: int = 1000) -> None:
    counts = np.arange(EPISODES + 1)
    _, low, high = np.transpose([rate_interval(int(count), EPISODES) for count in counts])
    rates = np.linspace(0.001, 0.999, 999)[:, None]
    covered = (stats.binom.pmf(counts, EPISODES, rates) * ((low <= rates) & (rates <= high))).sum(axis=1)
    print(f"rates from 0.1% to 99.9%, exactly: covered at least {covered.min():.1%}")

    energy = stats.lognorm(0.5)
    worst_tenth = energy.expect(lb=energy.ppf(1 - TAIL), conditional=True)
    cases: dict[str, tuple[Callable[[], Interval], float]] = {
        "mean of a log-normal energy": (lambda: bootstrap_interval(energy.rvs(EPISODES, rng)), energy.mean()),
        "its CVaR": (lambda: bootstrap_interval(energy.rvs(EPISODES, rng), cvar), worst_tenth),
        "mean of a rare cost": (lambda: bootstrap_interval(rare_cost()), 0.05),
        "success of a mode, alike seeds": (lambda: mode_interval(0.0), 0.8),
        "success of a mode, unlike seeds": (lambda: mode_interval(0.5), 0.8),
    }
    for name, (draw, truth) in cases.items():
        _, low, high = np.transpose([draw() for _ in range(trials)])
        print(f"{name}: covered {np.mean((low <= truth) & (truth <= high)):.1%}", flush=True)
    for spread in (0.0, 0.2, 1.0):
        shares = [
            np.mean([called_different(spread, per_joule) for _ in range(4 * trials)])
            for per_joule in (False, True)
        ]
        print(
            f"two copies, seeds' spread {spread}: different in success {shares[0]:.1%}, per joule {shares[1]:.1%}"
        )


if __name__ == "__main__":
    typer.run(main)
