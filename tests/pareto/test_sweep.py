import pytest

import safe_control
from safe_control.config import load_config
from safe_control.pareto.sweep import Sweep

CONFIG = load_config(
    {"task": "PointReach", "constraints": {"energy": {"at_most": 6}, "cost": {"at_most": 1}}}
)


def limits(config):
    return {name: each.limit for name, each in config.enforced().items()}


def test_floors_replace_the_energy_budget_and_keep_safety():
    configs = Sweep(floors=(0.9, 0.5)).configs(CONFIG)
    assert list(configs) == ["lagrangian-0.5", "lagrangian-0.9", "filtered-0.5", "filtered-0.9"]
    assert limits(configs["lagrangian-0.9"]) == {"cost": 1, "success": 0.9}
    assert limits(configs["filtered-0.5"]) == {"success": 0.5}
    assert configs["filtered-0.5"].objective == {"energy": -1}


def test_a_conditioned_sweep_has_one_run_for_each_mode():
    configs = Sweep(budgets=(2, 3, 5), conditioned=True).configs(CONFIG.changed(modes=["combined"]))
    (config,) = configs.values()
    assert (config.mode, config.algorithm, config.objective) == (
        "combined",
        "value_constrained",
        {"reward": 1},
    )
    assert config.constraints["energy"].conditioned == (2, 5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"success": 95}, "such as 0.95"),
        ({"floors": [50, 90]}, "floors.0"),
        ({"floors": [0.5]}, "at least two"),
        ({"floors": [0.5, 0.9], "budgets": [1, 2]}, "not both"),
        ({"maximize": ["energy"]}, "does not apply to an experiment"),
        ({"overrides": ["task=Pendulum-v1", "constraints={}", "modes=[unconstrained]"]}, "energy"),
    ],
)
def test_a_bad_sweep_is_refused_before_any_folder(options, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        safe_control.frontier(CONFIG, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()
