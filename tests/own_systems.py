"""Small systems written as users would write them, and a loop that attacks their filters."""

import math
from collections import Counter

import numpy as np
from numba import njit

DT = 0.02


def slide(state, action, push, mass_scale):
    """A unit mass on a line: position and speed."""
    speed = state[1] + DT * (action[0] + push[0]) / mass_scale
    return np.array([state[0] + DT * speed, speed])


def rail(state):
    return 1 - abs(state[0])


jitted_slide, jitted_rail = njit(slide), njit(rail)


@njit
def balance(state, action, push, mass_scale):
    """Gymnasium's CartPole with a force of up to 10 N: position, speed, angle and turning rate."""
    sine, cosine = math.sin(state[2]), math.cos(state[2])
    drive = (10 * action[0] + push[0]) / (1.1 * mass_scale) + state[3] ** 2 * sine / 22
    swing = (9.8 * sine - cosine * drive) / (2 / 3 - cosine**2 / 22)
    return state + DT * np.array([state[1], drive - swing * cosine / 22, state[3], swing])


@njit
def upright_on_track(state):
    return 2.4 - abs(state[0]), 0.21 - abs(state[2])


def attack(guard, step, start, steps=300, substeps=1, push=0.0, mass_scale=1.0):
    """Push one way, then the other, then at random. Return every physics step's state, and the statuses."""
    rng, state, states, statuses = np.random.default_rng(0), np.array(start, float), [], Counter()
    guard.reset()
    for count in range(steps):
        if count % 10 == 0:
            action = [guard.high, guard.low, rng.uniform(guard.low, guard.high)][3 * count // steps]
        result = guard(action, state)
        statuses[str(result.status)] += 1
        for _ in range(substeps):
            state = np.array(step(state, result.action, push * np.sign(action), mass_scale))
            states.append(state)
    return np.array(states), statuses
