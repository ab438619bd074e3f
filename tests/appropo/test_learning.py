import pytest

import safe_control
from safe_control.appropo import RLlibOracle, appropo
from safe_control.runs import Run
from throw import EXPERIMENT


def target(z):
    return [z["success"] >= 0.5, z["energy"] <= 1.7]


def test_it_learns_a_mixture_that_holds_on_other_episodes_and_resumes(tmp_path):
    """Always or never throwing, half of the time each, would cost 2 J: a gentler throw must be learnt."""
    config = EXPERIMENT | {"steps": 2048}
    found = appropo(RLlibOracle(config, ["success", "energy"], tmp_path / "rounds"), target)
    assert found.feasible
    assert found.rounds > 1
    measured = safe_control.evaluate(found.mixture.save(tmp_path / "mixture"), episodes=1000)
    assert measured["success_rate"]["mean"] >= 0.5
    assert measured["energy"]["mean"] <= 1.7

    before = Run.open(tmp_path / "rounds/round-1").summary()
    again = appropo(RLlibOracle(config, ["success", "energy"], tmp_path / "rounds", resume=True), target)
    assert again.values == found.values
    assert Run.open(tmp_path / "rounds/round-1").summary() == before  # it holds the seconds taken


def test_a_return_that_the_env_lacks_is_refused_before_any_folder(tmp_path):
    with pytest.raises(ValueError, match="wear"):
        RLlibOracle(EXPERIMENT, ["success", "wear"], tmp_path / "rounds")
    assert not (tmp_path / "rounds").exists()
