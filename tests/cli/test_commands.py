import csv
import json
import subprocess
import sys
from pathlib import Path

import joblib
import pytest

import safe_control
from corridor import TASK, store_run
from safe_control import cli, training

CHATTY_AGENT = """
import ctypes
def act(observation):
    print("from Python")
    ctypes.CDLL(None).printf(b"from C")
    return [0.0, 0.0]
"""


@pytest.fixture
def run(monkeypatch, capfd, tmp_path):
    """Run a command in this process and in an empty folder: its exit status, output and error text."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def command(*words):
        monkeypatch.setattr(sys, "argv", ["safe-control", *map(str, words)])
        with pytest.raises(SystemExit) as stop, joblib.parallel_config("sequential"):
            cli.main()
        return stop.value.code, *capfd.readouterr()

    return command


def test_json_is_alone_on_standard_output(tmp_path):
    (tmp_path / "agent.py").write_text(CHATTY_AGENT)
    words = "evaluate --task PointReach --policy agent:act --episodes 2 --json".split()  # noqa: SIM905
    done = subprocess.run(
        [sys.executable, "-m", "safe_control", *words],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=True,
    )
    summary = json.loads(done.stdout)
    assert "from C" in done.stderr and "from Python" in done.stderr
    for found in (summary["return"], summary["success_rate"], summary["energy"], summary["costs"]["hazards"]):
        assert list(found) == ["mean", "low", "high"]


def test_help_and_an_invalid_config_import_nothing_heavy():
    script = """
import sys
import safe_control.report.tables, safe_control.cli
try:
    safe_control.compare({"task": "PointReach", "stepz": 1})
except ValueError:
    print({"ray", "torch", "cvxpy", "numba", "scipy", "matplotlib", "pybullet"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_each_command_is_a_function_of_the_package():
    names = [command.callback.__name__ for command in cli.app.registered_commands]
    assert {"compare", "train", "evaluate", "frontier", "solve", "report", "export"} <= set(names)
    assert [getattr(safe_control, name).__name__ for name in names] == names


@pytest.mark.parametrize(("episodes", "status"), [(20, 1), (40, 0)])
def test_a_requirement_sets_the_exit_status(run, episodes, status):
    code, out, _ = run(
        "evaluate",
        "--task",
        TASK,
        "--policy",
        "random",
        "--filter",
        "--episodes",
        episodes,
        "--require",
        "violation_rate<10%",
    )
    assert code == status
    assert "needs 36 episodes" in " ".join(out.split())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["evaluate"], "give a policy"),
        (["evaluate", "random", "--task", TASK, "--stress", "noise"], "KEY=VALUE"),
        (["evaluate", "random", "--task", TASK, "--no-filter", "--filter-option", "gap=1"], "contradict"),
        (["stress", "random", "--sweep", "mass=a"], "a sweep reads like"),
        (["train", "missing.yaml"], "missing.yaml"),
        (["compare", "job.yaml", "modes=[safe]"], "'lagrangian'"),
        (["compare", "job.yaml", "--resume"], "--out"),
        (["report", "nothing"], "nothing does not exist"),
        (["export", "random"], "can be exported"),
        (["replay", "job.yaml"], "job.yaml"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_no_folder(run, words, message):
    Path("job.yaml").write_text(f"task: {TASK}\nmodes: [filtered]")
    code, out, err = run(*words)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert not Path("runs").exists()


def test_search_prints_a_command_that_replays(run):
    code, out, _ = run("search", "--task", TASK, "--push", 2)
    assert code == 1
    code, out, _ = run(*out.partition("safe-control ")[2].split())
    assert code == 1 and "exactly as stored" in out


def test_stress_report_and_export_print_their_folders(run):
    store_run("run", "filtered", 0, 0.5)
    sweep = json.loads(run("stress", "run", "--sweep", "delay=1", "--episodes", 5, "--json")[1])["folder"]
    page = json.loads(run("report", "run", sweep, "--json")[1])["report"]
    assert "Where each mode stops being safe" in Path(page).read_text()
    assert Path(json.loads(run("export", "run", "--json")[1])["folder"], "policy.onnx").exists()


def test_train_and_compare(run, monkeypatch):
    def one_after_another(configs, folders, **options):  # spares this test the start of Ray
        return [
            training.train(config, folder, resume=options["resume"])
            for config, folder in zip(configs, folders, strict=True)
        ]

    monkeypatch.setattr(training, "train_many", one_after_another)
    Path("job.yaml").write_text(
        f"task: {TASK}\nsteps: 512\nseeds: [0]\nepisodes: 20\nmodes: [lagrangian, filtered]\n"
        "constraints: {wall: {at_most: 1}}\nlearning: {batch: 256, envs: 4, epochs: 1}"
    )
    code, out, _ = run("train", "job.yaml", "steps=256", "--json")
    assert (code, json.loads(out)["train_steps"]) == (0, 256)

    code, out, _ = run("compare", "job.yaml", "--out", "study")
    assert code == 0 and "Report: study/report.html" in out
    text = Path("study/results.csv").read_text()
    lagrangian, filtered = csv.DictReader(text.splitlines())
    assert (filtered["mode"], filtered["train_violating_steps"], filtered["train_steps"]) == (
        "filtered",
        "0",
        "512",
    )
    assert (
        float(lagrangian["energy"])
        == safe_control.evaluate("study/lagrangian-0", episodes=20)["energy"]["mean"]
    )
    bare = safe_control.evaluate("study/filtered-0", episodes=20, filter=False)
    assert float(filtered["unfiltered_success_rate"]) == bare["success_rate"]["mean"]

    assert "never overwritten" in run("compare", "job.yaml", "--out", "study")[2]
    assert "another steps" in run("compare", "job.yaml", "steps=9", "--out", "study", "--resume")[2]
    monkeypatch.setattr("safe_control.evaluation.runner.Trial.run", lambda *_: pytest.fail("evaluated again"))
    assert run("compare", "job.yaml", "--out", "study", "--resume")[0] == 0
    assert Path("study/results.csv").read_text() == text
