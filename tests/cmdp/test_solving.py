import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from safe_control.cli import app
from safe_control.cmdp import evaluate, load, solve
from safe_control.mixture import Mixture

FILE = Path(__file__).with_name("two_state.json")


def run(*arguments):
    return CliRunner().invoke(app, ["solve", *map(str, arguments)], catch_exceptions=False)


@pytest.mark.parametrize("method", ["lp", "gradient", "appropo"])
def test_each_method_prints_the_same_json_that_it_saves(method, tmp_path):
    result = run(FILE, "--method", method, "--json", "--out", tmp_path)
    printed = json.loads(result.stdout)
    assert result.exit_code == 0
    assert printed["feasible"] is True
    assert printed["policy"]["L"]["left"] == pytest.approx(2 / 3, abs=1e-3)
    assert printed["values"]["gain"] == pytest.approx(0.5, abs=1e-3)
    assert printed["multipliers"]["comfort"] == pytest.approx(1, abs=1e-2)
    assert json.loads((tmp_path / "solution.json").read_text()) == printed | {"format": 1}
    assert (tmp_path / "figures/multipliers-1.svg").exists() == (method == "gradient")
    if method == "appropo":
        assert evaluate(load(FILE), Mixture.load(tmp_path / "mixture")) == pytest.approx(printed["values"])
    with pytest.raises(FileExistsError):
        solve(FILE, method, out=tmp_path)


def test_the_text_says_what_determinism_costs():
    assert "Determinism costs 0.25 of gain." in run(FILE, "--deterministic").stdout


def test_an_infeasible_problem_exits_with_1_and_the_way_out(tmp_path):
    (tmp_path / "hard.json").write_text(FILE.read_text().replace('"at_least": 0.0', '"at_least": 1'))
    result = run(tmp_path / "hard.json")
    assert result.exit_code == 1
    assert "No policy meets comfort >= 1." in result.stdout
    assert "can be met are comfort >= 0.25." in result.stdout
    assert run(tmp_path / "hard.json", "--json").exit_code == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "simplex"}, "unknown method 'simplex'.*'lp', 'gradient', 'appropo'"),
        ({"average": True}, "average does not apply to the method lp"),
        ({"method": "gradient", "deterministic": True}, "goes with the method lp"),
        ({"method": "gradient", "rule": "pd"}, "unknown multiplier rule 'pd'"),
        ({"method": "gradient", "iterations": 0}, "at least 1"),
        ({"deterministic": True, "time_limit": -1}, "time_limit must be positive"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        solve(FILE, **options)
