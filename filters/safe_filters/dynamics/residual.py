"""Learns what a model's physics step gets wrong, from logged transitions."""

import numpy as np

from safe_filters.arrays import Floats
from safe_filters.compiling import cached
from safe_filters.dynamics.functions import Function, adapt
from safe_filters.dynamics.rest import Mask

HELD_OUT = 5  # one transition in this many
ROUNDS = 5
RIDGE = 1e-8


@cached
def _features(state: Floats, action: Floats, after: Floats, scales: Floats) -> Floats:
    """Return 1, z and z |z|, for z the scaled state, action and predicted change.

    Outside the data, where |z| > 1, the second term grows linearly.
    """
    inputs = np.concatenate((state, action, after - state))
    features = np.ones(1 + 2 * len(inputs))
    for index in range(len(inputs)):
        value = inputs[index] * scales[index]
        features[1 + 2 * index], features[2 + 2 * index] = value, value * min(abs(value), 1.0)
    return features


@cached
def _correct(after: Floats, weights: Floats, features: Floats) -> Floats:
    state = after.copy()
    for row, column in np.ndindex(weights.shape):
        state[row] += weights[row, column] * features[column]
    return state


def _corrected(
    nominal: Function, table: tuple[tuple[float, ...], ...], factors: tuple[float, ...]
) -> Function:
    weights, scales = np.array(table), np.array(factors)

    def step(state: Floats, action: Floats, push: Floats, mass_scale: float) -> Floats:
        after = nominal(state.copy(), action, push, mass_scale)
        return _correct(after, weights, _features(state, action, after, scales))

    return step


def fit_residual(
    nominal: Function,
    substeps: int,
    calm: Floats,
    free: Mask,
    transitions: tuple[Floats, Floats, Floats],
) -> tuple[Function, Floats]:
    """Return the corrected physics step, and each coordinate's largest error over a period on held-out data.

    The correction does not depend on the `free` coordinates, so the system still rests anywhere along them.
    """
    states, actions, targets = transitions
    changes = [nominal(x.copy(), u, calm, 1.0) - x for x, u in zip(states, actions, strict=True)]
    peaks = abs(np.hstack([states * ~free, actions, changes])).max(axis=0)
    scales = np.divide(1.0, peaks, out=np.zeros_like(peaks), where=peaks > 0)
    weights = np.zeros((states.shape[1], 1 + 2 * len(scales)))
    needed = 2 * weights.shape[1]
    if len(states) < needed:
        raise ValueError(f"learning a residual needs at least {needed} transitions, got {len(states)}")

    def predict(state: Floats, action: Floats) -> Floats:
        """Return the state after a period, followed by the sum of its physics steps' features."""
        total = np.zeros(weights.shape[1])
        for _ in range(substeps):
            after = nominal(state.copy(), action, calm, 1.0)
            features = _features(state, action, after, scales)
            state, total = _correct(after, weights, features), total + features
        return np.concatenate([state, total])

    fitted = np.random.default_rng(0).permutation(len(states)) % HELD_OUT != 0
    # A correction in one physics step changes the later ones, so the regression is repeated on what is left.
    for fit in range(ROUNDS + 1):
        predicted, features = np.hsplit(np.array(list(map(predict, states, actions))), [states.shape[1]])
        errors = targets - predicted
        if fit < ROUNDS:
            gram = features[fitted].T @ features[fitted]
            ridge = RIDGE * gram[0, 0] * np.eye(len(gram))
            weights += np.linalg.solve(gram + ridge, features[fitted].T @ errors[fitted]).T
    step = adapt(_corrected, nominal, tuple(map(tuple, weights)), tuple(scales))
    return step, abs(errors[~fitted]).max(axis=0)
