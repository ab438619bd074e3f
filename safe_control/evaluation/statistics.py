"""Two-sided 95% intervals, and the test that tells two methods apart."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from safe_control.settings import Constraint

CONFIDENCE = 0.95
UPPER_QUANTILE = (1 + CONFIDENCE) / 2
TAIL = 0.1
RESAMPLES = 2000
DRAWS_AT_ONCE = 100_000


class Interval(NamedTuple):
    """An estimate with its confidence bounds."""

    mean: float
    low: float
    high: float

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0


def rate_interval(count: int, total: int) -> Interval:
    """The exact (Clopper-Pearson) interval of a chance, from `count` events in `total` trials."""
    low, high = stats.binomtest(count, total).proportion_ci(CONFIDENCE, method="exact")
    return Interval(count / total, float(low), float(high))


def bootstrap_interval(values: ArrayLike, statistic: Callable[..., np.ndarray] = np.mean) -> Interval:
    """A percentile bootstrap interval, widened for the tail that a sample has not yet shown.

    The plain bootstrap covers too rarely on skewed costs. So the upper bound comes from the sample plus one
    more copy of its largest value, and the lower bound likewise. On zeros and ones this is close to
    Clopper-Pearson, which adds a success for one bound and a failure for the other.
    """
    sample = np.asarray(values, dtype=float)
    estimate = float(statistic(sample, axis=-1))
    if sample.min() == sample.max():
        return Interval(estimate, estimate, estimate)
    lower, upper = (
        stats.bootstrap(
            (np.append(sample, extreme),),
            statistic,
            n_resamples=RESAMPLES,
            batch=max(1, DRAWS_AT_ONCE // sample.size),
            confidence_level=CONFIDENCE,
            method="percentile",
            rng=np.random.default_rng(0),
        ).confidence_interval
        for extreme in (sample.min(), sample.max())
    )
    return Interval(estimate, float(lower.low), float(upper.high))


def judge_limit(constraint: Constraint, values: Sequence[float] | np.ndarray) -> dict[str, Any]:
    """Judge a constraint by its value in each episode.

    `met` is true when the whole interval keeps the limit, false when the mean breaks it, and otherwise None.
    `certain` says that the limit lies outside the interval.
    """
    is_rate = constraint.measure == "chance" or (constraint.signal, constraint.measure) == ("success", "sum")
    interval = rate_interval(round(sum(values)), len(values)) if is_rate else bootstrap_interval(values)
    excess = constraint.sign * (np.array(interval) - constraint.limit)
    kept = len(values) > 1 and bool((excess <= 0).all())
    return interval._asdict() | {
        "sense": "at_most" if constraint.sign > 0 else "at_least",
        "limit": constraint.limit,
        "met": False if excess[0] > 0 else kept or None,
        "certain": kept or bool((excess > 0).all()),
        "excess": max(0.0, float(excess[0])),
    }


def cvar(values: np.ndarray, axis: int = -1) -> np.ndarray:
    """The mean of the largest tenth of the values. The value on the border counts in part."""
    size = values.shape[axis]
    weights = np.clip(TAIL * size - np.arange(size)[::-1], 0, 1)
    return np.moveaxis(np.sort(values, axis=axis), axis, -1) @ (weights / weights.sum())


def ratio_scores(numerators: np.ndarray, denominators: np.ndarray) -> np.ndarray:
    """One score for each episode, whose mean is the ratio of the sums and whose spread is that ratio's.

    This is the delta method: r + (a_i - r b_i) / mean(b), with r = sum(a) / sum(b).
    """
    ratio = numerators.sum() / denominators.sum()
    return ratio + (numerators - ratio * denominators) / denominators.mean()


def seed_interval(runs: Sequence[Interval]) -> Interval:
    """The mean over training seeds: Student's interval, and never narrower than the runs' own on average."""
    mean, low, high = np.mean(runs, axis=0).tolist()
    if len(runs) == 1:
        return runs[0]
    half = float(stats.t.ppf(UPPER_QUANTILE, len(runs) - 1) * stats.sem([run.mean for run in runs]))
    return Interval(mean, min(low, mean - half), max(high, mean + half))


def difference_interval(first: np.ndarray, second: np.ndarray) -> Interval:
    """The interval of mean(first) - mean(second), each of shape (training seeds, the same episodes).

    Three variances add up, with Welch's degrees of freedom: that of each method's training seeds, and that
    of the paired differences between episodes. One seed says nothing of a method, so its bounds are infinite.
    """
    paired = first.mean(axis=0) - second.mean(axis=0)
    mean = float(paired.mean())
    samples = [first.mean(axis=1), second.mean(axis=1), paired]
    sizes = np.array([len(sample) for sample in samples])
    if sizes.min() < 2:
        return Interval(mean, -math.inf, math.inf)
    variances = np.array([sample.var(ddof=1) for sample in samples]) / sizes
    if not variances.any():
        return Interval(mean, mean, mean)
    shares = variances / variances.sum()
    freedom = 1 / (shares**2 / (sizes - 1)).sum()
    half = float(stats.t.ppf(UPPER_QUANTILE, freedom) * math.sqrt(variances.sum()))
    return Interval(mean, mean - half, mean + half)
