import pytest

import safe_control
from corridor import TASK, full_speed, store_run


def test_the_sweep_finds_the_push_that_beats_the_filters_gap(tmp_path):
    runs = [
        store_run(tmp_path / f"{mode}{seed}", mode, seed, 1.0).folder
        for mode in ("unconstrained", "filtered")
        for seed in (0, 1)
    ]
    levels = {"push": [0.45, 0.6, 2], "mass": [2]}  # the gap of 1/16 takes a push of 0.5
    result = safe_control.stress(runs, levels=levels, episodes=10, workers=1, out=tmp_path / "out")
    assert result["verdict"][:3] == [
        "Modes that stayed safe under every stress tried: none.",
        "unconstrained under stress: unsafe even at nominal.",
        "filtered under stress: push fails at 0.6, mass safe from 1 to 2.",
    ]
    assert (tmp_path / "out/figures/stress_push_violation_rate.svg").exists()


@pytest.mark.parametrize(
    ("task", "levels", "message"),
    [
        (TASK, {"wind": [1]}, "unknown key 'wind'"),
        (TASK, {"delay": [0.5]}, "delay"),
        (TASK, {"friction": [2]}, "friction_scale"),
        ("Pendulum-v1", None, "gives no cost"),
    ],
)
def test_a_bad_sweep_is_refused_before_any_output(tmp_path, task, levels, message):
    with pytest.raises(ValueError, match=message):
        safe_control.stress(full_speed, task, levels=levels, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()
