import gymnasium as gym
import numpy as np
import pytest
import ray

from safe_control.config import load_config
from safe_control.runs import Run
from safe_control.tasks import Task
from safe_control.training import train
from safe_control.training.recorder import Recorder
from safe_control.training.session import algorithm_config
from toy_envs import THRUSTERS, Thrusters

SHORT = THRUSTERS | {
    "steps": 1024,
    "learning": {"batch": 256, "epochs": 2},
    "resources": {"checkpoint_seconds": 0},
}


def stop_at(iteration):
    def progress(_, row):
        if row["iteration"] == iteration:
            raise KeyboardInterrupt

    return progress


def test_the_same_seed_gives_the_same_policy_and_another_does_not(tmp_path):
    first, again, other = (
        train(SHORT | {"seed": seed}, tmp_path / str(index)).policy().weights[0]
        for index, seed in enumerate((1, 1, 2))
    )
    assert not ray.is_initialized()
    assert (first == again).all() and (first != other).any()


@pytest.mark.parametrize("algorithm", ["ppo", "sac"])
def test_an_interrupted_run_resumes_with_all_its_state(tmp_path, algorithm):
    config = load_config(SHORT | {"algorithm": algorithm})
    with pytest.raises(KeyboardInterrupt):
        train(config, tmp_path, progress=stop_at(2))
    saved = Run.open(tmp_path).checkpoint()
    assert saved["optimiser"] and saved["budgets"]["rule"]["values"].any()
    fresh = algorithm_config(config, Task.of(config)).build_algo()
    fresh.resume(saved)
    np.testing.assert_equal(fresh.snapshot() | {"seconds": saved["seconds"]}, saved)

    seen = []
    run = train(config, tmp_path, resume=True, progress=lambda _, row: seen.append(row["iteration"]))
    assert seen == [3, 4]
    assert [row["steps"] for row in run.metrics()] == [256, 512, 768, 1024]
    assert list(tmp_path.glob("tensorboard/events*"))


def test_a_finished_run_is_neither_repeated_nor_overwritten(tmp_path):
    summary = train(SHORT, tmp_path).summary()
    assert train(SHORT, tmp_path, resume=True).summary() == summary
    with pytest.raises(FileExistsError):
        train(SHORT, tmp_path)
    with pytest.raises(ValueError, match="other settings for seed"):
        train(SHORT, tmp_path, overrides=["seed=5"], resume=True)


def test_a_resumed_run_keeps_the_defaults_that_it_began_with(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        train(SHORT, tmp_path, overrides=["learning.gae=0.9", "multipliers.caution=1"], progress=stop_at(2))
    with pytest.raises(ValueError, match="other settings for learning"):
        train(SHORT, tmp_path, overrides=["learning.gae=0.5"], resume=True)
    recorder = Recorder(load_config(SHORT), tmp_path, True, None, None)
    recorder.close()
    assert (recorder.job().config.learning.gae, recorder.job().config.multipliers.caution) == (0.9, 1)
    assert train(SHORT, tmp_path, resume=True).finished


def test_one_folder_has_one_trainer(tmp_path):
    with pytest.raises(OSError, match="another process is training"):
        train(SHORT, tmp_path, progress=lambda *_: train(SHORT, tmp_path, resume=True))


def test_a_broken_budget_is_named_with_its_excess(tmp_path):
    summary = train(
        SHORT, tmp_path, overrides=["constraints.heat.at_most=-1", "constraints.wear.at_most=9"]
    ).summary()
    heat, wear = summary["constraints"].values()
    assert (summary["feasible"], heat["met"], wear["met"]) == (False, False, True)
    assert heat["excess"] == pytest.approx(heat["mean"] + 1)
    assert "heat at most -1: NOT MET" in summary["verdict"][0]


def test_a_warm_start_begins_with_the_other_runs_policy(tmp_path):
    first = train(SHORT, tmp_path / "a")
    second = train(SHORT, tmp_path / "b", overrides=["seed=3", "learning.rate=1e-9"], start_from=first)
    assert second.policy().weights[1] == pytest.approx(first.policy().weights[1], abs=1e-6)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["constraints.cost.at_most=1"], "no cost named 'cost'; it gives: heat, wear"),
        (["mode=filtered"], "no filter of its own"),
        (["task=nowhere:Task-v0"], "cannot make the task"),
        (["task_options.colour=red"], "colour"),
        (["task=toy_envs:Bridge-v0", "algorithm=sac"], "sac needs Box actions"),
    ],
)
def test_faults_are_found_before_a_folder_is_made(tmp_path, overrides, message):
    with pytest.raises(ValueError, match=message):
        train(SHORT, tmp_path / "run", overrides=overrides)
    assert not (tmp_path / "run").exists()


def test_a_missing_success_or_a_nan_cost_is_an_error(tmp_path, monkeypatch):
    with pytest.raises(ValueError, match="is_success"):
        train(SHORT, tmp_path / "a", overrides=["constraints.success.at_least=0.5"])
    monkeypatch.setitem(
        gym.registry, "Nan-v0", gym.envs.registration.EnvSpec("Nan-v0", lambda: Thrusters(np.nan))
    )
    with pytest.raises(ValueError, match="NaN"):
        train(SHORT, tmp_path / "b", overrides=["task=Nan-v0"])


@pytest.mark.parametrize("mode", ["unconstrained", "filtered", "combined"])
def test_only_the_filter_keeps_training_free_of_violations(tmp_path, mode):
    run = train(
        {"task": "PointReach", "mode": mode, "steps": 1024, "learning": {"envs": 4, "batch": 1024}}, tmp_path
    )
    assert (run.summary()["train_violating_steps"] == 0) == run.config.filtered
    assert bool(run.metrics()[0]["intervention_rate"]) == run.config.filtered
