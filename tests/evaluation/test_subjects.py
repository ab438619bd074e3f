"""Other libraries' agents give the same returns here as by their own means of inference."""

import gymnasium as gym
import numpy as np
import onnx
import pytest
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import safe_control
from corridor import TASK, Corridor, steady_policy
from safe_control.evaluation.runner import held_out_seeds
from safe_control.training.cluster import connected


def mean_return(task, act, episodes=4):
    env, total = gym.make(task), 0.0
    for seed in held_out_seeds(episodes):
        (observation, _), ended = env.reset(seed=seed), False
        while not ended:
            observation, reward, terminated, truncated, _ = env.step(act(observation))
            total, ended = total + reward, terminated or truncated
    return pytest.approx(total / episodes, rel=1e-4, abs=1e-6)


def evaluated(policy, task, deterministic=True):
    return safe_control.evaluate(policy, task, episodes=4, deterministic=deterministic, envs=3)["return"][
        "mean"
    ]


@pytest.mark.parametrize(
    ("algorithm", "task", "options"),
    [
        (sb3.PPO, TASK, {"use_sde": True}),
        (sb3.SAC, TASK, {"buffer_size": 1}),
        (sb3.DQN, "CartPole-v1", {"buffer_size": 1}),
    ],
)
def test_stable_baselines_files_and_models(tmp_path, algorithm, task, options):
    model = algorithm("MlpPolicy", gym.make(task), seed=0, device="cpu", **options)
    model.save(tmp_path / "model.zip")
    expected = mean_return(task, lambda observation: model.predict(observation, deterministic=True)[0])
    assert evaluated(tmp_path / "model.zip", task) == expected
    assert evaluated(model, task) == expected

    state = torch.get_rng_state()
    assert evaluated(model, task, False) == evaluated(tmp_path / "model.zip", task, False)
    torch.set_rng_state(state)
    evaluated(model, task, False)
    assert torch.equal(state, torch.get_rng_state())


def test_a_model_is_never_run_without_its_normaliser(tmp_path):
    envs = VecNormalize(DummyVecEnv([lambda: gym.make(TASK)]))
    model = sb3.A2C("MlpPolicy", envs, seed=0, device="cpu").learn(20)
    model.save(tmp_path / "model.zip")
    with pytest.raises(ValueError, match="VecNormalize"):
        evaluated(tmp_path / "model.zip", TASK)
    envs.save(tmp_path / "vecnormalize.pkl")
    expected = mean_return(TASK, lambda seen: model.predict(envs.normalize_obs(seen), deterministic=True)[0])
    assert evaluated(tmp_path / "model.zip", TASK) == expected


@pytest.fixture(scope="module")
def cluster():
    with connected(None):  # stock RLlib would start a Ray of its own, not kept to loopback
        yield "auto"


def test_a_cluster_gives_the_same_result_as_one_process(cluster):
    here, there = (
        safe_control.evaluate(steady_policy(0.5), TASK, episodes=70, address=each) for each in (None, cluster)
    )
    assert here == there


@pytest.mark.filterwarnings("ignore")
def test_a_stock_rllib_checkpoint_acts_as_rllibs_own_runner_does(tmp_path, cluster):
    from ray.rllib.algorithms.ppo import PPOConfig
    from ray.rllib.connectors.env_to_module import MeanStdFilter

    config = PPOConfig().environment(FromZero).debugging(seed=0)
    config.env_runners(num_env_runners=0, env_to_module_connector=lambda *_: MeanStdFilter())
    config.rl_module(model_config={"fcnet_hiddens": [8], "use_lstm": True, "lstm_cell_size": 8})
    algorithm = config.build_algo()
    runner = algorithm.env_runner
    runner.sample(num_episodes=2)
    algorithm.save_to_path(tmp_path)
    runner._env_to_module.connectors[0]._update_stats = False
    (episode,) = runner.sample(num_episodes=1, explore=False)
    algorithm.stop()
    assert evaluated(tmp_path, FromZero) == pytest.approx(episode.get_return(), rel=1e-4)
    assert (
        evaluated(tmp_path, FromZero, False) == evaluated(tmp_path, FromZero, False) != episode.get_return()
    )


class FromZero(Corridor):
    deadline = 100

    def __init__(self, config=None):
        super().__init__(spread=0)


def linear_model(path, weights, batch):
    ports = [
        onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [batch, size])
        for name, size in zip("xy", weights.shape, strict=True)
    ]
    constants = [onnx.numpy_helper.from_array(weights.astype(np.float32), "w")]
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("MatMul", "xw", "y")], "g", ports[:1], ports[1:], constants
    )
    onnx.save(
        onnx.helper.make_model(graph, ir_version=8, opset_imports=[onnx.helper.make_opsetid("", 17)]), path
    )
    return path


@pytest.mark.parametrize("batch", [1, "n"])
def test_onnx_models_of_continuous_and_discrete_actions(tmp_path, batch):
    weights = np.array([[-1.0], [2.0]])
    assert evaluated(linear_model(tmp_path / "a.onnx", weights, batch), TASK) == mean_return(
        TASK, lambda x: x @ weights
    )
    scores = np.outer([0, 0, 1, 0], [-1.0, 1.0])
    expected = mean_return("CartPole-v1", lambda x: int(x[2] > 0))
    assert evaluated(linear_model(tmp_path / "b.onnx", scores, batch), "CartPole-v1") == expected
    with pytest.raises(ValueError, match="the model takes x of shape"):
        evaluated(tmp_path / "b.onnx", TASK)


@pytest.mark.parametrize("name", ["model.onnx", "model.zip", "policy.safetensors"])
def test_a_damaged_file_is_a_plain_error(tmp_path, name):
    (tmp_path / name).write_bytes(b"not a model")
    with pytest.raises(ValueError, match=r"ONNX model|zip-file|damaged"):
        evaluated(tmp_path / name, TASK)
