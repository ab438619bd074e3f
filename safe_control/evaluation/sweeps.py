"""`stress`: change one thing at a time, and see where each method stops being safe."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from safe_control.evaluation.parallel import parallel_map
from safe_control.evaluation.results import find_runs, group_runs
from safe_control.evaluation.runner import Trial, held_out_seeds
from safe_control.evaluation.scenario import Scenario, Stress, Task
from safe_control.evaluation.statistics import Interval, seed_interval
from safe_control.evaluation.subjects import open_subject
from safe_control.evaluation.summary import RATES, estimate
from safe_control.files import PathLike, claim_folder, write_json
from safe_control.progress import counting
from safe_control.report.page import write_page
from safe_control.report.stress import FORMAT, stress_section

DEFAULT_LEVELS: dict[str, Sequence[float]] = {
    "mass": (0.5, 0.75, 1.25, 1.5, 2.0),
    "friction": (0.0, 0.5, 2.0),
    "push": (0.25, 0.5, 1.0, 2.0),
    "noise": (0.005, 0.02, 0.05, 0.1),
    "delay": (1, 2, 4),
}
NEEDED_ATTRIBUTES = {"mass": "mass_scale", "friction": "friction_scale", "push": "push"}


def stress(
    policies: Any,
    task: Task | None = None,
    *,
    levels: Mapping[str, Sequence[float]] | None = None,
    episodes: int = 100,
    tolerance: float = 0.0,
    seed: int = 0,
    filter: Any = None,
    deterministic: bool = False,
    task_options: Mapping[str, Any] | None = None,
    workers: int | None = None,
    address: str | None = None,
    out: PathLike | None = None,
    progress: bool = False,
) -> dict[str, Any]:
    """Sweep each factor in `levels`, by default all that the task has, and write a report.

    `policies` is a comparison's folder, anything that `evaluate` takes, a list of those, or {label: policy}.
    A method counts as safe where at most the share `tolerance` of its episodes violate.
    """
    if not 0 <= tolerance < 1:
        raise ValueError(f"tolerance is a share of the episodes, from 0 to below 1, not {tolerance}")
    seeds = held_out_seeds(episodes, seed)
    methods = {
        label: [open_subject(each, deterministic).trial(task, task_options, filter) for each in members]
        for label, members in _labelled(policies).items()
    }
    first = next(iter(methods.values()))[0]
    if "violated" not in first.run(seeds[:1]):
        raise ValueError("the env gives no cost, so there is no violation to measure: add a CostWrapper")
    sweeps = {
        factor: [Stress.parse({factor: level}) for level in sorted({getattr(Stress(), factor, 0), *values})]
        for factor, values in (levels or _default_levels(first.scenario)).items()
    }
    for changes in sweeps.values():
        for change in (changes[0], changes[-1]):  # one of the ends is not nominal
            _under(first, change).check()
    folder = claim_folder(out, "stress")

    distinct = {change.model_dump_json(): change for changes in sweeps.values() for change in changes}
    jobs = [
        (label, key, _under(trial, change))
        for key, change in distinct.items()
        for label in methods
        for trial in methods[label]
    ]
    measured: dict[tuple[str, str], list[dict[str, Interval]]] = {}
    if first.scenario.borrowed or (workers is None and any(trial.stays_here for _, _, trial in jobs)):
        workers = 1
    with counting("settings", len(jobs), progress) as advance:
        answers = parallel_map(
            partial(_rates, seeds), [trial for _, _, trial in jobs], workers, address, first.scenario.task
        )
        for (label, key, _), rates in zip(jobs, answers, strict=True):
            measured.setdefault((label, key), []).append(rates)
            advance(1)
    points = [
        {"factor": factor, "level": getattr(change, factor), "label": label}
        | _over_seeds(measured[label, change.model_dump_json()])
        for factor, changes in sweeps.items()
        for label in methods
        for change in changes
    ]
    name = first.scenario.to_json()["task"]
    result = {"format": FORMAT, "task": name, "episodes": episodes, "tolerance": tolerance, "points": points}
    write_json(folder / "stress.json", result)
    sentences, section = stress_section(folder / "stress.json")
    page = write_page(folder, section.title, sentences, [section])
    return result | {"verdict": sentences, "folder": str(folder), "report": str(page)}


def _labelled(policies: Any) -> dict[str, list[Any]]:
    if isinstance(policies, Mapping):
        policies = {label: [policy] for label, policy in policies.items()}
    else:
        runs, others = [], dict[str, list[Any]]()
        for source in policies if isinstance(policies, list | tuple) else [policies]:
            is_path = isinstance(source, str | os.PathLike)
            if is_path and any((Path(source) / name).exists() for name in ("run.json", "comparison.json")):
                runs += find_runs(Path(source))
            else:
                label = str(source) if is_path else getattr(source, "__name__", type(source).__name__)
                others[f"{label} {len(others) + 1}" if label in others else label] = [source]
        policies = group_runs(runs) | others
    if not policies:
        raise ValueError("give at least one policy")
    return policies


def _default_levels(scenario: Scenario) -> dict[str, Sequence[float]]:
    with scenario.rig() as (env, _):
        lacking = [factor for factor, name in NEEDED_ATTRIBUTES.items() if not hasattr(env.unwrapped, name)]
    return {factor: values for factor, values in DEFAULT_LEVELS.items() if factor not in lacking}


def _under(trial: Trial, change: Stress) -> Trial:
    return replace(trial, scenario=replace(trial.scenario, stress=change), budgets={})


def _rates(seeds: Sequence[int], trial: Trial) -> dict[str, Interval]:
    episodes = trial.run(seeds)
    return {name: interval for name in RATES if (interval := estimate(episodes, name))}


def _over_seeds(runs: Sequence[Mapping[str, Interval]]) -> dict[str, Any]:
    pooled = {name: seed_interval([run[name] for run in runs]) for name in runs[0]}
    return {
        name: Interval(mean, max(low, 0.0), min(high, 1.0))._asdict()
        for name, (mean, low, high) in pooled.items()
    }
