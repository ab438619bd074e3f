from pathlib import Path

import pytest

from safe_control.cmdp import load, solve

TEXT = Path(__file__).with_name("two_state.json").read_text()


@pytest.mark.parametrize("name", ["problem.json", "problem.JSON", "problem.yaml"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_people_save_them(tmp_path, name, encoding):
    (tmp_path / name).write_text(TEXT.replace("0.25", "25e-2"), encoding, newline="\r\n")
    assert solve(tmp_path / name).policy["L"] == pytest.approx({"left": 2 / 3, "right": 1 / 3})


def test_yaml_with_numbers_for_names_and_rows_in_any_order(tmp_path):
    (tmp_path / "walk.yaml").write_text(
        """
        discount: 0.5
        initial: 0
        minimize: time
        terminal: [2]
        transitions:
          - {state: 0, action: no, next: 0, rewards: {time: 1}}
          - {state: 1, action: on, next: {2: 1}, rewards: {time: 1}}
          - {state: 0, action: on, next: 1, rewards: {time: 1}}
        """
    )
    solution = solve(tmp_path / "walk.yaml")
    assert solution.policy == {"0": {"no": 0, "on": 1}, "1": {"on": 1}}
    assert solution.values == {"time": 1.5}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('{"L": 1.0}', '{"L": 0.9}', "state 'L', action 'left': the probabilities sum to 0.9,"),
        ('{"L": 1.0}', '{"L": 1.5, "R": -0.5}', "action 'left': the probability of 'R' is -0.5"),
        ('{"L": 1.0}', "{}", "action 'left': the probabilities sum to 0,"),
        ("0.25", "0.35", "initial: the probabilities sum to 1.1,"),
        ('{"L": 1.0}', '{"l": 1.0}', r"transitions.0 \(state 'L', action 'left'\): unknown state 'l'"),
        ('"L": 0.75', '"M": 0.75', "initial: unknown state 'M'; the states are 'L', 'R'"),
        ('"maximize"', '"forbidden": ["r"], "maximize"', "forbidden: unknown state 'r'"),
        ('"maximize"', '"terminal": ["R"], "maximize"', "transitions.2 .* listed under terminal"),
        ('"maximize": "gain"', '"maximize": "gian"', "maximize: unknown reward 'gian'"),
        ('{"comfort": {', '{"confort": {', "constraints: unknown reward 'confort'"),
        (
            '"comfort": -1',
            '"confort": -1',
            r"transitions.1 \(state 'L', action 'right'\): unknown reward 'conf",
        ),
        ('"right"', '"left"', r"transitions.1 \(state 'L', action 'left'\) repeats transitions.0"),
        ('{"L": 1.0}', '{"L": 0.5, "L": 0.5}', "duplicate key 'L'"),
        ('"comfort": -1', '"comfort": NaN', "transitions.1.rewards.comfort: should be a finite number"),
        ('"discount": 0.0', '"discount": 1', r"discount must be in \[0, 1\), got 1"),
        ('"discount": 0.0', '"discount": -0.1', r"discount must be in \[0, 1\), got -0.1"),
        ('"maximize"', '"discounts": {"gain": 2}, "maximize"', "discounts.gain must be in"),
        ('"maximize": "gain"', '"maximize": null', "name a reward under maximize or minimize"),
        ('"maximize"', '"maximise"', "unknown key 'maximise'"),
        ('"maximize"', '"minimize": "gain", "maximize"', "not both"),
        ('"at_least": 0.0', '"at_least": 1, "at_most": 0', "constraints.comfort: at_least is above at_most"),
        ("at_least", "atleast", "constraints.comfort: unknown key 'atleast'"),
        ('"at_least": 0.0', "", "constraints.comfort: give at_least"),
    ],
)
def test_a_fault_gets_one_line_that_names_the_entry(tmp_path, old, new, message):
    (tmp_path / "problem.json").write_text(TEXT.replace(old, new))
    with pytest.raises(ValueError, match=f"problem.json: .*{message}") as error:
        load(tmp_path / "problem.json")
    assert "\n" not in str(error.value)
