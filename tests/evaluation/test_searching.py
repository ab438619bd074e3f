import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import safe_control
from corridor import TASK, Brake, steady_policy


def test_a_sound_filter_survives_pushes_up_to_its_own_bound(tmp_path):
    result = safe_control.search(task=TASK, filter={"push": 0.4, "gap": 0.001}, episodes=170, out=tmp_path)
    assert (result["episodes"], result["counterexamples"]) == (170, [])
    assert 0.000999 < result["smallest_margins"]["wall"] < 0.005


def test_a_push_beyond_the_gap_is_found_saved_and_filmed(tmp_path):
    (found,) = safe_control.search(task=TASK, push=0.55, out=tmp_path)["counterexamples"]
    assert -0.05 / 8 - 1e-6 < found["margin"] < 0
    assert np.linalg.norm(json.loads(Path(found["file"]).read_text())["pushes"], axis=1).max() <= 0.55 + 1e-12
    with Image.open(found["animation"]) as film:
        assert film.n_frames >= found["step"]
    replayed = safe_control.replay(found["file"])
    assert replayed["exact"] and replayed["violated"]
    mended = safe_control.replay(found["file"], filter=lambda env: Brake(env, 0.1))
    assert not mended["exact"] and not mended["violated"]


def test_the_masses_that_a_filter_claims_to_allow_are_tried(tmp_path):
    result = safe_control.search(
        task=TASK, filter={"mass_error": 0.4, "gap": 0.01}, animate=False, out=tmp_path
    )
    file = result["counterexamples"][0]["file"]
    assert json.loads(Path(file).read_text())["scenario"]["stress"]["mass"] == 0.6
    assert safe_control.replay(file)["exact"]


def test_the_search_finds_a_failure_of_an_agent_that_evaluation_misses(tmp_path):
    agent = steady_policy(0.2, std=0.01)  # it needs a far start and a push from behind nearly throughout
    assert safe_control.evaluate(agent, TASK, stress={"push": 0.22})["violation_rate"]["mean"] == 0
    result = safe_control.search(agent, TASK, push=0.22, episodes=200, animate=False, out=tmp_path)
    assert safe_control.replay(result["counterexamples"][0]["file"])["exact"]


def test_a_counterexample_in_pybullet_replays_exactly(tmp_path):
    stress = {"mass": 2.5, "noise": 0.01, "delay": 1}
    result = safe_control.search(
        task="PointReach", stress=stress, push=0.2, counterexamples=2, animate=False, out=tmp_path
    )
    assert [safe_control.replay(found["file"])["exact"] for found in result["counterexamples"]] == [
        True,
        True,
    ]


def test_a_filter_made_in_python_must_be_passed_to_replay(tmp_path):
    result = safe_control.search(task=TASK, filter=lambda env: Brake(env, -0.1), animate=False, out=tmp_path)
    with pytest.raises(ValueError, match=r"replay\(filter="):
        safe_control.replay(result["counterexamples"][0]["file"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"task": "CartPole-v1", "filter": False}, "bounded Box"),
        ({"task": "Pendulum-v1", "filter": False}, "no cost named"),
        ({"task": "Pendulum-v1", "policy": "random"}, "nothing to search"),
        ({"task": TASK, "push": -1}, "push"),
        ({}, "give --task"),
    ],
)
def test_an_impossible_search_is_refused_before_any_output(tmp_path, arguments, message):
    with pytest.raises(ValueError, match=message):
        safe_control.search(**arguments, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()
