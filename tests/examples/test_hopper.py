import runpy
from pathlib import Path

import numpy as np
import pytest

from safe_control import compare

ROOT = Path(__file__).parents[2]
HOPPER = runpy.run_path(str(ROOT / "examples" / "hopper.py"))


def play(action):
    with HOPPER["make_hopper"]() as env:
        env.reset(seed=0)
        start, infos = env.unwrapped.robot.body_real_xyz[0], []
        while not infos or not infos[-1]["cost"]:
            infos.append(env.step(np.full(3, action))[4])
        return infos, env.unwrapped.robot.body_real_xyz[0] - start


def test_a_limp_hopper_falls_for_no_energy():
    infos, distance = play(0.0)
    assert sum(info["energy"] for info in infos) == 0
    assert sum(info["costs"]["speed"] for info in infos) == pytest.approx(distance / 2.475)
    assert not infos[-1]["is_success"]


def test_a_held_torque_costs_its_resistive_loss_and_some_work():
    infos, _ = play(0.2)
    loss = len(infos) * 0.0165 * 0.01 * 3 * (0.2 * 75) ** 2
    assert loss < sum(info["energy"] for info in infos) < loss + 3 * 15 * np.pi


def test_its_experiment_runs_to_a_report(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    brief = ["steps=256", "learning.batch=256", "learning.epochs=1", "seeds=[0]", "episodes=3"]
    result = compare("configs/hopper.yaml", tmp_path, overrides=brief)
    assert result.report.exists()
    assert result.rows[0]["budget.speed.met"] is False
