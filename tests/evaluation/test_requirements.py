import math

import pytest

from safe_control.evaluation.requirements import Requirement
from safe_control.evaluation.statistics import rate_interval


def judged(text, count, total):
    requirement = Requirement.parse(text)
    return requirement.judge({"episodes": total, requirement.metric: rate_interval(count, total)._asdict()})


@pytest.mark.parametrize(("total", "met"), [(100, False), (367, False), (368, True), (5000, True)])
def test_no_violation_proves_a_rate_only_after_enough_episodes(total, met):
    needed = math.ceil(math.log(0.025) / math.log(0.99))
    for result in (judged("violation_rate<0.01", 0, total), judged(" success_rate > 99% ", total, total)):
        assert (result["met"], result["episodes_needed"]) == (met, needed)
        assert f"needs {needed} episodes" in result["message"]


def test_the_episodes_needed_suffice_at_the_rate_seen():
    needed = judged("violation_rate<0.01", 1, 200)["episodes_needed"]
    assert judged("violation_rate<0.01", math.ceil(needed / 200), needed)["met"]
    assert not judged("violation_rate<0.01", math.ceil(needed / 400), needed // 2)["met"]


def test_no_number_of_episodes_saves_a_false_claim():
    assert judged("violation_rate<=0.01", 5, 100)["episodes_needed"] is None


def test_a_mean_is_judged_by_its_bound_and_never_on_a_handful_of_episodes():
    summary = {"episodes": 100, "costs": {"wear": {"mean": 2.0, "low": 1.0, "high": 4.0}}}
    result = Requirement.parse("costs.wear<3").judge(summary)
    assert (result["met"], result["episodes_needed"]) == (False, 400)
    assert Requirement.parse("costs.wear<5").judge(summary)["met"]
    assert not Requirement.parse("costs.wear<5").judge(summary | {"episodes": 5})["met"]


@pytest.mark.parametrize(
    "text", ["violation_rate", "violation_rate=0", "energy<nan", "success_rate>90", "violation_rate<=0"]
)
def test_malformed_claims_are_refused(text):
    with pytest.raises(ValueError, match=text):
        Requirement.parse(text)
