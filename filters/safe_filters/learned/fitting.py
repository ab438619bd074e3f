"""Fits a `MarginNetwork` in torch."""

import dataclasses

import numpy as np

from safe_filters.arrays import Floats
from safe_filters.learned.network import MarginNetwork
from safe_filters.learned.transitions import Transitions

try:
    import torch
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("fitting a filter needs torch: pip install 'safe-control[learned]'") from error

FEWEST_TRANSITIONS = 500
RUN = 50  # every fifth run of this many steps is held out; single steps would resemble their neighbours
BATCH = 256
LEARNING_RATE = 0.02


def fit_network(log: Transitions, hidden: int, updates: int, seed: int) -> MarginNetwork:
    """Fit by least squares on four fifths of the log, and measure the error on the rest."""
    if len(log) < FEWEST_TRANSITIONS:
        raise ValueError(f"fitting needs at least {FEWEST_TRANSITIONS} transitions, got {len(log)}")
    held_out = np.arange(len(log)) // RUN % 5 == 4
    # `standard` maps (action, 1) to (action in [-1, 1], 1).
    half = (log.high - log.low) / 2
    standard = np.diag(np.append(1 / half, 1))
    standard[:-1, -1] = -(log.low + half) / half
    actions = np.column_stack([log.actions, np.ones(len(log))])
    changes = log.next_margins - log.margins

    seen = log.observations[~held_out]
    # A number that never varied says nothing, so it gets no weight.
    gain = np.divide(1, seen.std(axis=0), out=np.zeros(seen.shape[1]), where=np.ptp(seen, axis=0) > 0)
    centre, spread = seen.mean(axis=0), changes[~held_out].std(axis=0)
    spread[spread == 0] = 1.0
    data = (seen - centre) * gain, actions[~held_out] @ standard.T, changes[~held_out] / spread
    first, first_bias, last, last_bias = _train(*data, hidden, updates, seed)

    network = MarginNetwork(
        names=log.names,
        hidden=first * gain,
        hidden_bias=first_bias - first @ (gain * centre),
        output=spread[:, None, None] * (standard.T @ last),
        output_bias=spread[:, None] * (last_bias @ standard),
        low=log.low,
        high=log.high,
        spread=spread,
        errors=np.zeros((len(spread), 2)),
    )
    predicted = [
        network(observation) @ action
        for observation, action in zip(log.observations[held_out], actions[held_out], strict=True)
    ]
    optimism = np.array(predicted) - changes[held_out]
    errors = np.sqrt(np.mean(optimism**2, axis=0)), optimism.max(axis=0, initial=0.0)
    return dataclasses.replace(network, errors=np.column_stack(errors))


def _train(
    seen: Floats, actions: Floats, changes: Floats, hidden: int, updates: int, seed: int
) -> list[Floats]:
    """Start from the best constant [G d], so that the network learns only what depends on the state."""
    constant, _, rank, _ = np.linalg.lstsq(actions, changes, rcond=1e-4)
    if rank < actions.shape[1]:
        raise ValueError(
            "the logged actions do not vary independently, so their effects cannot be told apart"
        )
    rng = np.random.default_rng(seed)
    initial = (
        rng.normal(size=(hidden, seen.shape[1])) / np.sqrt(seen.shape[1]),
        rng.normal(size=hidden) / 2,
        np.zeros((*constant.T.shape, hidden)),
        constant.T,
    )
    weights = first, first_bias, last, last_bias = [
        torch.tensor(value, dtype=torch.float32, requires_grad=True) for value in initial
    ]
    data = [torch.tensor(array, dtype=torch.float32) for array in (seen, actions, changes)]
    optimiser = torch.optim.Adam(weights, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, total_steps=updates)
    with torch.enable_grad():
        for _ in range(updates):
            batch = torch.from_numpy(rng.integers(len(seen), size=BATCH))
            observation, action, change = (array[batch] for array in data)
            features = torch.tanh(observation @ first.T + first_bias)
            gains = torch.einsum("bh,cah->bca", features, last) + last_bias
            optimiser.zero_grad()
            torch.nn.functional.mse_loss((gains * action[:, None]).sum(dim=2), change).backward()
            optimiser.step()
            schedule.step()
    return [weight.detach().numpy().astype(np.float64) for weight in weights]
