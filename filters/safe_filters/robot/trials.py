"""A search for a safe plan that needs no slopes: a (1 + 1) evolution strategy, the same at every call."""

from collections.abc import Callable, Sequence

import numpy as np

from safe_filters.arrays import Floats

TRIALS = 300
SHORTEST, LONGEST = 0.02, 0.6  # a trial's step, as a share of the starts' spread


def best_by_trials(
    shortfall: Callable[[Floats], float], starts: Sequence[Floats], low: Floats, high: Floats
) -> Floats:
    """Return the first plan found whose shortfall is 0, or else the one with the least."""
    rng, best = np.random.default_rng(0), min(starts, key=shortfall)
    least, spread = shortfall(best), np.sqrt(np.mean(np.ptp(starts, axis=0) ** 2))
    for step in spread * np.exp(rng.uniform(np.log(SHORTEST), np.log(LONGEST), TRIALS)):
        if least == 0:
            break
        trial = np.clip(best + step * rng.standard_normal(len(best)), low, high)
        if (found := shortfall(trial)) < least:
            best, least = trial, found
    return best
