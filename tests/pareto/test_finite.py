import json

import pytest
from typer.testing import CliRunner

import safe_control
from safe_control.cli import app
from safe_control.cmdp import evaluate, load
from safe_control.mixture import Mixture


def test_the_answer_is_the_linear_programs_optimum(tmp_path):
    result = CliRunner().invoke(app, ["frontier", "rover", "--success", "-0.17", "--json", "--out", tmp_path])
    printed = json.loads(result.stdout)
    first, second = (member["point"] for member in printed["answer"]["members"])
    assert second == first + 1
    values = evaluate(load("rover"), Mixture.load(tmp_path / "answer"))
    assert values == pytest.approx({"return": -0.17, "failure": 0.02244}, abs=5e-6)
    policies = json.loads((tmp_path / "policies.json").read_text())
    assert evaluate(load("rover"), policies[first]) == pytest.approx(printed["points"][first]["values"])
    assert "The best failure at return &gt;= -0.17 is 0.0224" in (tmp_path / "report.html").read_text()


def test_a_floor_out_of_reach_has_no_answer(tmp_path):
    traced = safe_control.frontier("two_state", tmp_path, success=2, maximize=["gain", "comfort"])
    assert traced.result["answer"] is None
    assert traced.verdict[0] == "No policy reaches gain >= 2: the most is 1."


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"maximize": ["gain"]}, "needs 2 to 6 rewards"),
        ({"maximize": ["gain", "joy"]}, "unknown reward 'joy'"),
        ({"maximize": ["gain"], "minimize": ["gain"]}, "named twice"),
        ({"floors": [0.5, 0.9]}, "floors does not apply to a finite problem"),
    ],
)
def test_bad_options_are_refused(options, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        safe_control.frontier("two_state", tmp_path, **options)
