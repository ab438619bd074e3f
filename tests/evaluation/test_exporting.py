import itertools
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

import safe_control
from corridor import TASK, steady_policy, store_run
from safe_control.mixture import Mixture
from safe_control.onnx_graph import to_onnx
from safe_control.policy import Policy

WITHOUT_TRAINING = """
import sys
sys.modules.update(ray=None, torch=None, onnx=None)
from safe_control import load_export
env, policy = load_export(sys.argv[1], deterministic=True)
observation, _ = env.reset(seed=0)
for _ in range(16):
    observation, *_, info = env.step(policy(observation))
print(info["filter"]["proposed"][0], info["margins"]["wall"])
"""


@pytest.mark.parametrize(
    ("distribution", "activation", "low", "high"),
    [
        ("gaussian", "tanh", np.float32([-2, 0, -np.inf]), np.float32([2, 30, np.inf])),
        ("squashed", "relu", np.float64([[-2, 0], [1, 1]]), np.float64([[2, 1], [3, 4]])),
        ("categorical", "tanh", np.array(1), np.array(6)),
    ],
)
def test_onnx_actions_match_the_policys(distribution, activation, low, high):
    rng = np.random.default_rng(0)
    sizes = [5, 16, 16, 6 if distribution == "categorical" else 2 * low.size]
    weights = [rng.normal(0, 0.3, shape) for shape in itertools.pairwise(sizes)]
    biases = [rng.normal(size=size) for size in sizes[1:]]
    policy = Policy(
        distribution, weights, biases, rng.normal(size=5), 10 ** rng.uniform(-2, 1, 5), low, high, activation
    )
    feed = {"observation": rng.normal(size=(200, 5)), "noise": policy.noise(rng, 200)}
    feed = {name: values.astype(np.float32) for name, values in feed.items()}
    for sampling in (False, True):
        session = onnxruntime.InferenceSession(to_onnx(policy, sampling), providers=["CPUExecutionProvider"])
        (actions,) = session.run(["action"], {port.name: feed[port.name] for port in session.get_inputs()})
        expected = policy.act(feed["observation"], feed["noise"] if sampling else 0.0)
        assert actions.dtype == expected.dtype
        np.testing.assert_allclose(actions, expected, rtol=0, atol=1e-5)


def test_an_export_runs_behind_its_filter_without_ray_or_torch(tmp_path):
    run = store_run(tmp_path / "run", "filtered", 0, 0.9, filter={"options": {"gap": 0.2}})
    folder = safe_control.export(run.folder, tmp_path / "out")
    assert sorted(file.name for file in folder.iterdir()) == ["export.json", "policy.onnx", "sampler.onnx"]
    command = [sys.executable, "-c", WITHOUT_TRAINING, folder]
    printed = subprocess.check_output(command, cwd=Path(__file__).parents[1], text=True)
    assert list(map(float, printed.split())) == pytest.approx([0.9, 0.2], abs=1e-6)


def test_an_exported_mixture_evaluates_as_the_original(tmp_path):
    mixture = Mixture([steady_policy(0.2), steady_policy(0.8)], [0.25, 0.75])
    folder = safe_control.export(mixture, tmp_path, task=TASK, filter=True)
    expected = safe_control.evaluate(mixture, TASK, filter=True, episodes=30)
    assert safe_control.evaluate(folder, episodes=30)["energy"] == pytest.approx(expected["energy"], abs=1e-4)


def test_dict_observations_and_discrete_actions(tmp_path):
    odds = Policy(
        "categorical", [np.ones((4, 2))], [np.log([1, 3])], np.zeros(4), np.ones(4), np.array(1), np.array(2)
    )
    folder = safe_control.export(odds, tmp_path, task="toy_envs:Bridge-v0")
    for policy in (odds, folder):
        rate = safe_control.evaluate(policy, "toy_envs:Bridge-v0")["success_rate"]
        assert rate["low"] < 0.75 < rate["high"]
    assert safe_control.evaluate(folder / "policy.onnx", "toy_envs:Bridge-v0")["success_rate"]["mean"] == 1


def test_a_filter_that_json_cannot_describe_is_never_dropped(tmp_path):
    with pytest.raises(ValueError, match="can be saved"):
        safe_control.export(steady_policy(0), tmp_path, task=TASK, filter=lambda env: env.make_filter())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data.update(format=2), "format"),
        (lambda data: data.pop("filter"), "filter"),
        (lambda data: data["policies"][0].update(sampler="../a.onnx"), "sampler"),
    ],
)
def test_a_changed_manifest_is_refused(tmp_path, change, message):
    file = safe_control.export(steady_policy(0), tmp_path, task=TASK) / "export.json"
    data = json.loads(file.read_text())
    change(data)
    file.write_text(json.dumps(data))
    with pytest.raises(ValueError, match=message):
        safe_control.load_export(tmp_path)
