import json

import pytest
from typer.testing import CliRunner

import safe_control
from safe_control import training
from safe_control.cli import app
from throw import EXPERIMENT

CONFIG = EXPERIMENT | {"modes": ["unconstrained"]}
FLOORS = [0.3, 0.6, 0.8]


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    """The runs train one at a time, which spares the start of Ray."""
    together = training.train_many

    def in_turn(configs, folders, **options):
        return [together([c], [f], **options)[0] for c, f in zip(configs, folders, strict=True)]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training, "train_many", in_turn)
        return safe_control.frontier(CONFIG, tmp_path_factory.mktemp("sweep"), floors=FLOORS, success=0.5)


def test_the_points_follow_the_true_curve(traced):
    mode = traced.result["modes"]["unconstrained"]
    for floor, point in zip(FLOORS, mode["points"], strict=True):
        assert point["success_rate"]["mean"] == pytest.approx(floor, abs=0.15)
        assert point["energy"]["mean"] == pytest.approx(4 * point["success_rate"]["mean"] ** 2, abs=0.4)
    assert 0 < mode["hypervolume"]["low"] < mode["hypervolume"]["mean"] < mode["hypervolume"]["high"]


def test_the_answer_mixes_two_neighbours_and_evaluates_as_saved(traced):
    answer = traced.result["modes"]["unconstrained"]["answer"]
    assert [member["limit"] for member in answer["members"]] == [0.3, 0.6]
    measured = safe_control.evaluate(traced.folder / answer["policy"], episodes=1000)
    assert 0.5 <= measured["success_rate"]["mean"] <= 0.62
    assert measured["budgets"]["success"]["limit"] == 0.5


def test_a_stored_sweep_answers_another_question_and_joins_a_report(traced, tmp_path):
    result = CliRunner().invoke(app, ["frontier", str(traced.folder), "--success", "0.99", "--json"])
    printed = json.loads(result.stdout)
    assert printed["verdict"][0] == "No mode is confirmed to reach 99% success."
    assert printed["modes"]["unconstrained"]["points"] == traced.result["modes"]["unconstrained"]["points"]
    assert (traced.folder / "answers/unconstrained-0.5/mixture.json").exists()
    assert "Hypervolume" in safe_control.report(traced.folder, tmp_path).read_text()


def test_a_policy_that_breaks_a_safety_limit_is_neither_on_the_frontier_nor_in_the_answer(traced):
    file = traced.folder / "unconstrained-0.8/point-0.8.json"
    original = file.read_text()
    file.write_text(json.dumps(json.loads(original) | {"unsafe": ["cost"]}))
    mode = safe_control.frontier(traced.folder, success=0.75).result["modes"]["unconstrained"]
    file.write_text(original)
    assert [point["on_frontier"] for point in mode["points"]] == [True, True, False]
    assert mode["answer"] is None


def test_another_sweep_never_takes_the_folder(traced):
    with pytest.raises(FileExistsError):
        safe_control.frontier(CONFIG, traced.folder, floors=FLOORS)
    with pytest.raises(ValueError, match="started with another sweep"):
        safe_control.frontier(CONFIG, traced.folder, floors=[0.3, 0.6], resume=True)


def test_one_conditioned_run_gives_every_point(tmp_path):
    traced = safe_control.frontier(CONFIG, tmp_path, budgets=[0.5, 3], conditioned=True, success=0.5)
    thrifty, lavish = traced.result["modes"]["unconstrained"]["points"]
    assert thrifty["run"] == lavish["run"] == "unconstrained-conditioned"
    assert thrifty["energy"]["high"] < lavish["energy"]["low"]
