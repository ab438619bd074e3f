import tracemalloc
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

from corridor import TASK, Corridor, full_speed, steady_policy
from safe_control.evaluation import runner
from safe_control.evaluation.subjects import open_subject
from safe_control.mixture import Mixture


def test_results_do_not_depend_on_the_workers_even_for_an_env_that_a_script_registered(monkeypatch):
    monkeypatch.setitem(gym.registry, "Mine-v0", gym.envs.registration.EnvSpec("Mine-v0", Corridor))
    mixture = Mixture([steady_policy(0.3), steady_policy(0.6)], [0.5, 0.5])
    trial = open_subject(mixture).trial("Mine-v0", filter=True, stress={"noise": 0.05, "push": 0.2})
    trial = replace(trial, envs=8)
    alone = trial.run(range(130))
    assert len(set(alone["return"])) == 130
    assert trial.run(range(130), workers=2).records == alone.records

    monkeypatch.setattr(runner, "WORTH_WORKERS_SECONDS", 0)
    assert trial.run(range(130), workers=None).records == alone.records


def test_an_episode_on_a_shipped_task_does_not_depend_on_those_before_it():
    trial = open_subject("random").trial("PointReach", filter=True)
    assert trial.run(range(6)).records[3:] == trial.run(range(3, 6)).records


def test_batched_episodes_of_different_lengths_match_a_plain_loop():
    class Balancer(runner.Agent):
        def act(self, observations, memories):
            return [int(observation[2] > 0) for observation in observations]

    env, lengths = gym.make("CartPole-v1"), []
    for seed in range(60):
        (observation, _), steps, ended = env.reset(seed=seed), 0, False
        while not ended:
            observation, _, ended, _, _ = env.step(int(observation[2] > 0))
            steps += 1
        lengths.append(steps)
    episodes = runner.Trial(lambda env: Balancer(), runner.Scenario("CartPole-v1")).run(range(60))
    assert episodes["length"].tolist() == lengths


def test_memory_does_not_grow_with_the_length_of_episodes(monkeypatch):
    trial, peaks = open_subject(steady_policy(0.5)).trial(TASK, filter=True), []
    for steps in (10, 200, 4000):
        monkeypatch.setattr(Corridor, "deadline", steps)
        tracemalloc.start()
        trial.run([0])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 30_000  # one float for each step would be 120,000 bytes


def test_an_endless_episode_is_stopped(monkeypatch):
    monkeypatch.setattr(runner, "MAX_STEPS", 10)
    with pytest.raises(ValueError, match="max_episode_steps"):
        open_subject(full_speed).trial(TASK).run([0])


def test_each_seed_gives_other_held_out_episodes():
    assert not np.intersect1d(runner.held_out_seeds(1000), runner.held_out_seeds(1000, 1)).size
