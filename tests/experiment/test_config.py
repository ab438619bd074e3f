from pathlib import Path

import pytest

from safe_control.config import load_config
from safe_control.settings import Constraint

BOTH_KINDS = {"task": "PointReach", "constraints": {"energy": {"at_most": 6}, "hazards": {"at_most": 0.1}}}


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parents[2].glob("configs/*.yaml")), ids=lambda path: path.name
)
def test_shipped_configs_are_valid(path):
    config = load_config(path)
    assert len(config.runs()) == len(config.modes) * len(config.seeds)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("stepz=1", "unknown key 'stepz'; choose from task, .*steps"),
        ("learning.lr=1", "learning: unknown key 'lr'; choose from .*rate"),
        ("task=point", "unknown task 'point'; choose from PointReach"),
        ("mode=safe", "mode: should be 'unconstrained', .*'combined', not 'safe'"),
        ("multipliers.rule=adam", "unknown multiplier rule 'adam'; choose from pid"),
        ("multipliers.gains.rate=1", "unknown gain 'rate' of the pid rule"),
        ("steps=true", "steps: expected a number"),
        ("steps=0", "steps: should be greater"),
        ("seeds=[1, 1]", "no repeats"),
        ("constraints.energy.at_most=.nan", "finite"),
        ("constraints.energy.at_least=1", "either at_most or at_least"),
        ("constraints.energy.discount=0.9", "go together"),
        ("constraints.energy.measure=chance", "between 0 and 1"),
        ("constraints.energy.conditioned=[2, 8]", "value_constrained"),
        ("task.x=1", "task has no keys"),
        ("steps", "key=value"),
    ],
)
def test_a_fault_gets_one_line(override, message):
    with pytest.raises(ValueError, match=message) as error:
        load_config(BOTH_KINDS, [override])
    assert "\n" not in str(error.value)


def test_overrides_leave_the_callers_data_alone():
    config = load_config(BOTH_KINDS, ["constraints.energy.at_most=3e-1", "steps=2e5"])
    assert (config.constraints["energy"].limit, config.steps) == (0.3, 200_000)
    assert BOTH_KINDS["constraints"]["energy"] == {"at_most": 6}


def test_modes_differ_only_in_safety():
    runs = load_config(
        BOTH_KINDS, ["seeds=[0]", "modes=[unconstrained, lagrangian, filtered, combined]"]
    ).runs()
    assert [(list(run.enforced()), run.filtered) for run in runs] == [
        (["energy"], False),
        (["energy", "hazards"], False),
        (["energy"], True),
        (["energy", "hazards"], True),
    ]


def test_lagrangian_mode_never_trains_without_a_constraint():
    assert load_config({"task": "PointReach"}).enforced()["violation_rate"].limit == 0.05
    with pytest.raises(ValueError, match="needs a constraint"):
        load_config({"task": "Pendulum-v1"}).enforced()


def test_each_algorithm_has_its_own_defaults():
    config = load_config({"task": "PointReach", "algorithm": "sac", "learning": {"envs": 3}})
    assert (config.learning.activation, config.learning.envs) == ("relu", 3)
    learning = config.changed(algorithm="ppo").learning
    assert (learning.activation, learning.envs) == ("tanh", 3)


@pytest.mark.parametrize(
    ("keys", "value"),
    [
        ({}, 6),
        ({"measure": "mean"}, 2),
        ({"measure": "chance"}, 1),
        ({"measure": "discounted", "discount": 0.5}, 2),
    ],
)
def test_measures(keys, value):
    assert Constraint(at_most=1, **keys).value([0, 2, 4]) == value


def test_letter_case_does_not_matter():
    shouted = {
        "Task": "POINTREACH",
        "MODES": ["Filtered"],
        "constraints": {"cost": {"At_Most": 1, "measure": "Mean"}},
    }
    plain = {
        "task": "PointReach",
        "modes": ["filtered"],
        "constraints": {"cost": {"at_most": 1, "measure": "mean"}},
    }
    assert load_config(shouted) == load_config(plain)
    with pytest.raises(ValueError, match="given twice"):
        load_config(plain | {"TASK": "CarReach"})


def test_a_no_break_space_is_named(tmp_path):
    (tmp_path / "pasted.yaml").write_text("task:\N{NO-BREAK SPACE}PointReach\nsteps: 5\n")
    with pytest.raises(ValueError, match="no-break space"):
        load_config(tmp_path / "pasted.yaml")
