import numpy as np
import pytest

from safe_control.pareto.geometry import cheapest, efficient, hypervolume

SUCCESS = np.array([1.0, 0.5, 0.6, 0.9, 0.9, 0.4])
ENERGY = np.array([5.0, 1.0, 2.0, 3.0, 4.0, 1.0])


def test_a_point_that_a_mixture_beats_is_not_efficient():
    assert efficient(SUCCESS, ENERGY) == [1, 3, 0]


def test_the_cheapest_answer_is_a_point_or_its_two_neighbours():
    assert cheapest(SUCCESS, ENERGY, 0.95) == pytest.approx([0.5, 0, 0, 0.5, 0, 0])
    assert cheapest(SUCCESS, ENERGY, 0.6) == pytest.approx([0, 0.75, 0, 0.25, 0, 0])
    assert cheapest(SUCCESS, ENERGY, 0.9) == pytest.approx([0, 0, 0, 1, 0, 0])
    assert cheapest(SUCCESS, ENERGY, 0.1) == pytest.approx([0, 1, 0, 0, 0, 0])
    assert cheapest(SUCCESS, ENERGY, 1.01) is None


@pytest.mark.parametrize("seed", range(5))
def test_the_hypervolume_is_the_dominated_share_of_a_grid(seed):
    gains, costs = np.random.default_rng(seed).random((2, 8))
    gain, cost = np.meshgrid(np.linspace(0, 1, 400), np.linspace(0, 0.8, 400))
    dominated = ((gain[..., None] <= gains) & (cost[..., None] >= costs)).any(axis=-1)
    assert hypervolume(gains, costs, 0.8) == pytest.approx(0.8 * dominated.mean(), abs=3e-3)
