import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import safe_envs  # noqa: F401
from safe_filters import BarrierFilter, CostWrapper, JointLimits, SafetyFilterWrapper, SpeedLimit, read_cost


def point(**options):
    return gym.make("SafeControl/PointReach-v0", **options)


def play(env, steps=25):
    env.reset(seed=3)
    return [env.step(np.ones(env.action_space.shape, np.float32)) for _ in range(steps)]


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
@pytest.mark.parametrize("given", [False, True])
def test_passes_check_env_and_is_rebuilt_from_its_spec(given):
    raw = point()
    env = SafetyFilterWrapper(
        raw, raw.unwrapped.make_filter(buffer=3.0) if given else None, correction_penalty=0.1
    )
    check_env(env, skip_render_check=True)
    rebuilt = gym.make(env.spec)
    assert [step[1] for step in play(rebuilt)] == [step[1] for step in play(env)]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_is_filtered_on_its_own_simulation(clone):
    env = SafetyFilterWrapper(point())
    env.reset(seed=0)
    assert [step[1] for step in play(clone(env))] == [step[1] for step in play(env)]


def test_a_rebuilt_env_never_reads_the_old_simulation():
    raw = point()
    rebuilt = gym.make(SafetyFilterWrapper(raw, BarrierFilter(raw.unwrapped.model, [SpeedLimit(1.0)])).spec)
    with pytest.raises(ValueError, match="reads no simulation"):
        play(rebuilt)


def test_reports_what_the_filter_did_and_penalises_it():
    plain, penalised = (
        play(SafetyFilterWrapper(point(), correction_penalty=penalty)) for penalty in (0, 0.5)
    )
    assert {info["filter"]["status"] for *_, info in plain} == {"unchanged", "corrected"}
    for (_, reward, *_, info), (_, lowered, *_) in zip(plain, penalised, strict=True):
        report = info["filter"]
        assert report["correction"] == pytest.approx(np.linalg.norm(report["action"] - report["proposed"]))
        assert lowered == pytest.approx(reward - 0.5 * report["correction"] ** 2)


@pytest.mark.parametrize("action", [[np.nan, 0], [0, 0, 0], [[0, 0]]])
def test_a_bad_action_never_reaches_the_simulator(action):
    env = SafetyFilterWrapper(point())
    env.reset(seed=0)
    with pytest.raises(ValueError, match="action"):
        env.step(action)
    assert env.unwrapped.steps == 0


def test_keeps_to_a_narrower_action_space():
    raw = gym.Wrapper(point())
    raw.action_space = gym.spaces.Box(-0.25, 0.25, (2,))
    steps = play(SafetyFilterWrapper(raw), 39)
    assert max(abs(info["filter"]["action"]).max() for *_, info in steps) == 0.25
    assert sum(info["cost"] for *_, info in steps) == 0


def test_certified_starts_skip_unsafe_ones():
    def leftward(env):
        return BarrierFilter(env.unwrapped.model, [JointLimits(-2, 0, joints=[0])])

    env = SafetyFilterWrapper(point(), leftward, certified_starts=True)
    assert max(env.reset(seed=seed)[0][0] for seed in range(20)) < 0


def test_envs_that_cannot_be_filtered_say_why():
    with pytest.raises(ValueError, match="no filter of its own"):
        SafetyFilterWrapper(gym.make("Pendulum-v1"))
    with pytest.raises(ValueError, match=r"shape \(2,\)"):
        SafetyFilterWrapper(gym.make("Pendulum-v1"), point().unwrapped.make_filter())


def test_trains_under_stable_baselines3():
    from stable_baselines3 import PPO

    costs = []
    agent = PPO("MlpPolicy", SafetyFilterWrapper(point()), n_steps=128, n_epochs=1, seed=0, device="cpu")
    agent.learn(256, callback=lambda local, _: costs.append(local["infos"][0]["cost"]) or True)
    assert costs == [0.0] * 256


def test_costs_from_a_function_with_totals():
    env = CostWrapper(gym.make("Pendulum-v1", max_episode_steps=3), lambda *_: {"wear": 2, "energy": 0.5})
    for _ in range(2):
        infos = [step[-1] for step in play(env, 3)]
        assert infos[0] == {"costs": {"wear": 2, "energy": 0.5}, "cost": 2, "energy": 0.5}
        assert infos[2]["episode_costs"] == {"wear": 6, "energy": 1.5, "cost": 6}
    with pytest.raises(ValueError, match=r"no cost named 'tear'.*cost, wear, energy"):
        read_cost(infos[0], "tear")


def test_costs_from_constraints_join_the_envs_own():
    env = CostWrapper(point(), [SpeedLimit(1.0)], model=lambda env: env.unwrapped.model)
    env.reset(seed=3)
    for _ in range(20):
        info = env.step([1, 1])[-1]
        assert info["costs"]["speed"] == (env.unwrapped.state[2] > 1)
        assert info["cost"] == pytest.approx(sum(info["costs"].values()) - info["energy"])
    assert info["costs"]["speed"] == 1


@pytest.mark.parametrize(
    ("costs", "message"), [({"a": np.nan}, "NaN"), ({"arena": 1}, "already"), ({"cost": 1}, "total")]
)
def test_bad_costs_are_refused(costs, message):
    with pytest.raises(ValueError, match=message):
        play(CostWrapper(point(), lambda *_: costs))
