"""A frontier from trained runs: each policy's intervals, each mode's curve, and the cheapest answer."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from safe_control.config import Config
from safe_control.evaluation.parallel import parallel_map
from safe_control.evaluation.runner import held_out_seeds
from safe_control.evaluation.subjects import open_subject
from safe_control.evaluation.summary import summarise
from safe_control.files import read_data, write_json
from safe_control.mixture import Mixture
from safe_control.pareto.geometry import cheapest, efficient, hypervolume
from safe_control.pareto.sweep import Sweep
from safe_control.policy import Policy
from safe_control.progress import counting
from safe_control.runs import Run
from safe_filters.arrays import Floats

Point = dict[str, Any]
POINTS_SET, ANSWERS_SET = 900, 901  # of held-out seeds, apart from those that `evaluate` uses by default


class Candidate(NamedTuple):
    """A run at one limit of the sweep."""

    run: Run
    limit: float
    conditioned: bool

    @property
    def file(self) -> Path:
        return self.run.folder / f"point-{self.limit}.json"

    def policy(self) -> Policy:
        return self.run.policy(self.limit if self.conditioned else None)


def trace_runs(
    folder: Path, sweep: Sweep, runs: Sequence[Run], success: float, address: str | None, progress: bool
) -> dict[str, Any]:
    """Measure every policy on the same episodes. What the folder already holds is not measured again."""
    candidates = [
        Candidate(run, limit, sweep.conditioned)
        for run in runs
        for limit in (sweep.limits if sweep.conditioned else [run.config.constraints[sweep.signal].limit])
    ]
    missing = [each for each in candidates if not each.file.exists()]
    with counting("evaluating", len(missing), progress and bool(missing)) as advance:
        jobs = [(each.policy(), each.run.config, POINTS_SET) for each in missing]
        measured = parallel_map(_measure, jobs, address=address, task=runs[0].config.task)
        for each, point in zip(missing, measured, strict=True):
            write_json(each.file, {"run": each.run.folder.name, "limit": each.limit} | point)
            advance(1)
    points = [read_data(each.file) for each in candidates]
    reference = 1.1 * max(point["energy"]["high"] for point in points)
    modes = {}
    for mode in dict.fromkeys(run.config.mode for run in runs):
        own = [k for k, each in enumerate(candidates) if each.run.config.mode == mode]
        usable = [k for k in own if not points[k]["unsafe"]]
        rates, joules = (_bounds([points[k] for k in usable], name) for name in ("success_rate", "energy"))
        curve = [usable[k] for k in efficient(rates["mean"], joules["mean"])]
        corners = {"mean": "mean", "low": "high", "high": "low"}
        home = folder / "answers" / f"{mode}-{success}"
        modes[mode] = {
            "points": [points[k] | {"on_frontier": k in curve} for k in own],
            "hypervolume": {a: hypervolume(rates[a], joules[b], reference) for a, b in corners.items()},
            "answer": _answer(home, [candidates[k] for k in usable], rates, joules["mean"], success),
        }
    about = {"task": runs[0].config.task, "swept": sweep.signal, "episodes": runs[0].config.episodes}
    return about | {"success": success, "reference_energy": reference, "modes": modes}


def _bounds(points: Sequence[Point], name: str) -> dict[str, Floats]:
    return {key: np.array([point[name][key] for point in points]) for key in ("mean", "low", "high")}


def _measure(job: tuple[Policy | Mixture, Config, int]) -> Point:
    """`unsafe` names the enforced limits, other than the swept one, that the whole interval breaks."""
    policy, config, seed_set = job
    budgets = {name: each for name, each in config.enforced().items() if name not in ("success", "energy")}
    trial = replace(open_subject(policy).trained_as(config).trial(), budgets=budgets)
    summary = summarise(trial.run(held_out_seeds(config.episodes, seed_set)), budgets)
    unsafe = [name for name, budget in summary["budgets"].items() if budget["certain"] and not budget["met"]]
    kept = ("success_rate", "energy", "violation_rate", "budgets")
    return {name: summary[name] for name in kept} | {"unsafe": unsafe}


def _answer(
    home: Path, candidates: Sequence[Candidate], rates: dict[str, Floats], joules: Floats, success: float
) -> Point | None:
    """Mix by the lower bounds on success, as a mix that aims at the mean falls short half of the time."""
    if (home / "answer.json").exists():
        return read_data(home / "answer.json")
    if not candidates or rates["mean"].max() < success:
        return None
    weights = cheapest(rates["low"], joules, min(success, rates["low"].max()))
    assert weights is not None
    config = candidates[0].run.config
    # The mixture answers to the question, and no longer to any member's limit.
    constraints = {name: each.model_dump() for name, each in config.constraints.items() if name != "energy"}
    config = config.changed(constraints=constraints | {"success": {"at_least": success}})
    mixture = Mixture([each.policy() for each in candidates], weights, config)
    answer = _measure((mixture, config, ANSWERS_SET))
    answer["met"] = answer["success_rate"]["mean"] >= success
    answer["policy"] = f"{home.parent.name}/{home.name}"
    answer["members"] = [
        {"run": each.run.folder.name, "limit": each.limit, "weight": weight}
        for each, weight in zip(candidates, weights.tolist(), strict=True)
        if weight > 0
    ]
    shutil.rmtree(home, ignore_errors=True)  # only an interrupted save has a folder and no answer.json
    write_json(mixture.save(home) / "answer.json", answer)
    return answer
