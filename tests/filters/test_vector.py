import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from gymnasium.wrappers.vector import NormalizeObservation

import safe_envs  # noqa: F401
from safe_filters import SafetyFilterWrapper, VectorSafetyFilterWrapper

LENGTHS, STEPS = (7, 11, 12), 40
ACTIONS = np.random.default_rng(0).uniform(-0.3, 1.2, (len(LENGTHS), STEPS, 3)).astype(np.float32)


class Totals(gym.Wrapper):
    """Gives the totals of an episode that is cut short, too."""

    def step(self, action):
        *step, info = self.env.step(action)
        self.energy += info["energy"]
        return *step, {**info, "total": self.energy}

    def reset(self, **arguments):
        self.energy = 0.0
        return self.env.reset(**arguments)


def makers():
    return [lambda n=n: Totals(gym.make("SafeControl/Ball3D-v0", max_episode_steps=n)) for n in LENGTHS]


def alone(index):
    env, rows = SafetyFilterWrapper(makers()[index](), correction_penalty=0.5), []
    env.reset(seed=index)
    for action in ACTIONS[index]:
        _, reward, _, truncated, info = env.step(action)
        rows.append([*info["filter"]["action"], reward, info["total"]])
        if truncated:
            env.reset()
    assert (np.array(rows)[:, :3] != ACTIONS[index].clip(-1, 1)).any()
    return rows


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("kind", [SyncVectorEnv, AsyncVectorEnv])
def test_matches_single_envs(kind, mode):
    envs = VectorSafetyFilterWrapper(kind(makers(), autoreset_mode=mode), correction_penalty=0.5)
    envs.reset(seed=0)
    logs = [[] for _ in LENGTHS]
    while min(map(len, logs)) < STEPS:
        actions = np.array([own[len(log) % STEPS] for own, log in zip(ACTIONS, logs, strict=True)])
        _, rewards, _, truncated, infos = envs.step(actions)
        for index, log in enumerate(logs):
            info = infos["final_info"] if truncated[index] and mode is AutoresetMode.SAME_STEP else infos
            if "filter" in info and info["_filter"][index]:
                log.append([*info["filter"]["action"][index], rewards[index], info["total"][index]])
        if mode is AutoresetMode.DISABLED and truncated.any():
            envs.reset(options={"reset_mask": truncated})
    envs.close()
    assert [log[:STEPS] for log in logs] == [alone(index) for index in range(len(LENGTHS))]


@pytest.mark.parametrize("kind", [SyncVectorEnv, AsyncVectorEnv])
@pytest.mark.parametrize("listed", [False, True])
def test_one_filter_is_copied_and_sees_raw_observations(kind, listed):
    guard = makers()[0]().unwrapped.make_filter()
    envs = VectorSafetyFilterWrapper(NormalizeObservation(kind(makers())), [guard] * 3 if listed else guard)
    envs.reset(seed=0)
    for _ in range(7):
        info = envs.step(np.diag([1.0, -1.0, 1.0]))[4]
    envs.close()
    assert np.diag([info["margins"][name] for name in ("x_high", "y_low", "z_high")]) == pytest.approx(
        0.11, abs=0.01
    )


def test_a_bad_batch_moves_no_env():
    envs = VectorSafetyFilterWrapper(SyncVectorEnv(makers()))
    envs.reset(seed=0)
    with pytest.raises(ValueError, match="NaN"):
        envs.step(np.diag([1, 1, np.nan]))
    with pytest.raises(ValueError, match=r"shape \(3, 3\)"):
        envs.step(np.ones(3))
    assert envs.unwrapped.get_attr("steps") == (0, 0, 0)


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="2 filters for 3 envs"):
        VectorSafetyFilterWrapper(SyncVectorEnv(makers()), [None, None])
    with pytest.raises(ValueError, match="expected a SyncVectorEnv or an AsyncVectorEnv, got Ball3D"):
        VectorSafetyFilterWrapper(makers()[0]())
