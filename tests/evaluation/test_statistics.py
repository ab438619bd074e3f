import numpy as np
import pytest
from scipy import stats

from safe_control.evaluation.statistics import (
    Interval,
    bootstrap_interval,
    cvar,
    difference_interval,
    judge_limit,
    rate_interval,
    ratio_scores,
    seed_interval,
)
from safe_control.settings import Constraint


def test_rate_interval_of_no_event_has_its_closed_form():
    assert rate_interval(0, 200) == pytest.approx((0, 0, 1 - 0.025 ** (1 / 200)))


def test_rate_intervals_cover_every_true_rate():
    total = 40
    bounds = np.array([rate_interval(count, total) for count in range(total + 1)])
    for rate in np.linspace(0.001, 0.999, 100):
        covering = (bounds[:, 1] <= rate) & (rate <= bounds[:, 2])
        assert stats.binom.pmf(np.arange(total + 1), total, rate)[covering].sum() >= 0.95


def test_bootstrap_covers_the_mean_of_a_rare_skewed_cost():
    rng = np.random.default_rng(0)
    samples = (rng.random((300, 50)) < 0.15) * rng.exponential(size=(300, 50))
    _, low, high = np.transpose([bootstrap_interval(sample) for sample in samples])
    assert np.mean((low <= 0.15) & (high >= 0.15)) >= 0.94


def test_bootstrap_is_not_much_wider_than_students_interval_on_normal_data():
    sample = np.random.default_rng(1).normal(size=500)
    _, low, high = bootstrap_interval(sample)
    assert (high - low) / (2 * 1.96 * stats.sem(sample)) == pytest.approx(1.05, abs=0.1)


def test_cvar_is_the_mean_of_the_worst_tenth():
    assert cvar(np.arange(20.0)[::-1]) == 18.5
    assert cvar(np.arange(15.0)) == pytest.approx((14 + 0.5 * 13) / 1.5)
    assert cvar(np.array([3.0])) == pytest.approx(3)


def test_ratio_scores_average_to_the_ratio_of_sums():
    assert ratio_scores(np.array([1.0, 0, 1]), np.array([2.0, 5, 1])).mean() == pytest.approx(2 / 8)


def test_seeds_that_agree_keep_the_uncertainty_of_their_episodes():
    assert seed_interval([rate_interval(50, 50)] * 3) == pytest.approx(rate_interval(50, 50))


def test_seeds_that_disagree_get_students_interval():
    runs = [Interval(mean, mean, mean) for mean in (1.0, 2.0, 6.0)]
    assert seed_interval(runs)[1:] == pytest.approx(stats.ttest_1samp([1, 2, 6], 0).confidence_interval())


def methods(rng, gap=0.0, seed_spread=0.3):
    """Two methods of 3 seeds on 50 episodes, whose difficulty they share."""
    difficulty = rng.normal(0, 3, 50)
    return [
        shift + difficulty + rng.normal(0, seed_spread, (3, 1)) + rng.normal(size=(3, 50))
        for shift in (gap, 0)
    ]


@pytest.mark.parametrize("seed_spread", [0.0, 1.0])
def test_two_copies_of_a_method_are_seldom_called_different(seed_spread):
    rng = np.random.default_rng(2)
    called = [difference_interval(*methods(rng, 0, seed_spread)).excludes_zero for _ in range(600)]
    assert np.mean(called) <= 0.06


def test_pairing_finds_a_gap_smaller_than_the_spread_of_episodes():
    rng = np.random.default_rng(3)
    assert np.mean([difference_interval(*methods(rng, 0.8, 0.05)).low > 0 for _ in range(100)]) > 0.9


def test_one_seed_never_shows_a_difference():
    assert not difference_interval(np.ones((1, 99)), np.zeros((1, 99))).excludes_zero


@pytest.mark.parametrize(("events", "met"), [(0, True), (8, None), (11, False)])
def test_a_limit_is_met_only_if_the_whole_interval_keeps_it(events, met):
    values = np.arange(100) < events
    assert judge_limit(Constraint(at_most=0.1, measure="chance"), values)["met"] is met
    assert judge_limit(Constraint(at_least=0.9, signal="success"), ~values)["met"] is met
