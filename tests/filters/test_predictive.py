import gymnasium as gym
import numpy as np
import pytest

import safe_envs  # noqa: F401
from arms import Arm
from own_systems import attack, balance, jitted_rail, jitted_slide, slide, upright_on_track
from safe_filters import (
    ActionConstraint,
    BarrierFilter,
    Dynamics,
    Margin,
    PredictiveFilter,
    SafetyFilterWrapper,
)
from safety import POLICIES, attack_arm

SAFE = ["unchanged", "corrected"]


@pytest.fixture(scope="module")
def cartpole():
    return Dynamics(balance, -1, 1, np.zeros(4)), [Margin(upright_on_track)]


def test_an_underactuated_pole_stays_up_and_the_track_is_used(cartpole):
    states, statuses = attack(PredictiveFilter(*cartpole), balance, np.zeros(4), 900)
    track, angle = np.min([upright_on_track(state) for state in states], axis=0)
    assert 0 < track < 0.02
    assert 0 < angle < 0.02
    assert set(statuses) == {"unchanged", "corrected"}


def test_it_passes_all_that_the_barrier_does_and_rescues_more(cartpole):
    guards, statuses = (BarrierFilter(*cartpole), PredictiveFilter(*cartpole)), []
    for *state, action in np.random.default_rng(0).uniform(-1, 1, (150, 5)) * [2.3, 3, 0.2, 2, 1]:
        guards[1].reset()
        results = [guard([action], state) for guard in guards]
        statuses.append([result.status for result in results])
    barrier, predictive = np.transpose(statuses)
    assert (predictive[barrier == "unchanged"] == "unchanged").all()
    assert np.isin(predictive, SAFE).sum() > 1.2 * np.isin(barrier, SAFE).sum()


def test_without_a_solver_it_follows_the_stored_plan_and_then_the_terminal_controller(cartpole, monkeypatch):
    guard = PredictiveFilter(*cartpole)
    state = attack(guard, balance, np.zeros(4), 600)[0][-1]
    while guard([1.0], state).status == "unchanged":
        state = balance(state, np.ones(1), np.zeros(1), 1.0)
    state = balance(state, guard([1.0], state).action, np.zeros(1), 1.0)
    stored, results = guard._stored[1][1:], []

    monkeypatch.setattr(guard, "search", lambda *_: None)
    monkeypatch.setattr(type(guard._project), "__call__", lambda *_, **__: None)
    for _ in range(400):
        results.append(guard([1.0], state))
        state = balance(state, results[-1].action, np.zeros(1), 1.0)
        assert min(upright_on_track(state)) > 0
    assert {result.status for result in results} == {"fallback"}
    assert [result.action[0] for result in results[:19]] == stored.tolist()
    assert abs(state[1:]).max() < 0.01


def test_an_action_constraint_holds_along_the_plan():
    model, weak = Dynamics(jitted_slide, -1, 1, [0, 0], substeps=5), ActionConstraint(lambda u: u <= 0.5)
    states, _ = attack(PredictiveFilter(model, [Margin(jitted_rail), weak], horizon=5), slide, [0, 0], 30, 5)
    assert np.diff(states[:, 1]).max() == pytest.approx(0.5 * 0.02)


@pytest.mark.parametrize("task", ["CartPoleSwingUp", "PointReach", "CarReach", "QuadrotorReach"])
def test_it_protects_the_shipped_tasks(task):
    raw = gym.make(f"SafeControl/{task}-v0")
    with SafetyFilterWrapper(raw, raw.unwrapped.make_filter("predictive")) as env:
        env.reset(seed=0)
        infos = [env.step(raw.unwrapped.steer(raw.unwrapped.danger()[0]))[4] for _ in range(38)]
    assert sum(info["violating_steps"] for info in infos) == 0
    assert {info["filter"]["status"] for info in infos} - {"unchanged"} == {"corrected"}


@pytest.mark.parametrize("policy", POLICIES)
def test_wild_torques_do_not_freeze_an_arm(policy, monkeypatch):
    monkeypatch.setattr("safety.BarrierFilter", PredictiveFilter)
    with Arm("kuka", "torque", 60) as arm:
        tally = attack_arm(arm, policy, episodes=1, seconds=0.5)
    assert (tally.violating_steps, tally.unsure_share) == (0, 0)
    assert tally.smallest["speed"] < 0.5  # it has moved at nearly its limit


@pytest.mark.parametrize("horizon", [0, 2.5, 10_000])
def test_a_bad_horizon_is_refused(cartpole, horizon):
    with pytest.raises(ValueError, match="horizon"):
        PredictiveFilter(*cartpole, horizon)
