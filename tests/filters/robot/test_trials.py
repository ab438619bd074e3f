import numpy as np

from safe_filters.robot.trials import best_by_trials

STARTS, LOW, HIGH = [np.zeros(4), np.ones(4)], -np.ones(4), np.ones(4)


def test_it_finds_a_small_safe_ball_beside_the_starts():
    def shortfall(plan):
        return max(np.linalg.norm(plan - [0.5, -0.3, 0.2, 0.9]) - 0.1, 0.0)

    assert shortfall(best_by_trials(shortfall, STARTS, LOW, HIGH)) == 0


def test_it_keeps_within_the_limits():
    best = best_by_trials(lambda plan: 9 - plan.sum(), STARTS, LOW, HIGH)
    assert best.tolist() == HIGH.tolist()
