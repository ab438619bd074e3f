"""`evaluate`: one agent, held-out episodes, honest bounds."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from safe_control.evaluation.requirements import Requirement
from safe_control.evaluation.runner import held_out_seeds
from safe_control.evaluation.scenario import Task
from safe_control.evaluation.subjects import open_subject
from safe_control.evaluation.summary import summarise
from safe_control.files import PathLike, claim_folder, write_atomically, write_json
from safe_control.progress import counting
from safe_control.report.tables import Table

FORMAT = 1


def evaluate(
    policy: Any,
    task: Task | None = None,
    *,
    episodes: int = 200,
    seed: int = 0,
    filter: Any = None,
    deterministic: bool = False,
    threshold: float | None = None,
    task_options: Mapping[str, Any] | None = None,
    stress: Mapping[str, float] | None = None,
    require: str | Sequence[str] = (),
    envs: int | None = None,
    workers: int | None = None,
    address: str | None = None,
    out: PathLike | None = None,
    progress: bool = False,
) -> dict[str, Any]:
    """Run held-out episodes and return their statistics, as `evaluate --json` prints them.

    `policy` is a run, a mixture, an export, an RLlib checkpoint, a Stable-Baselines3 model or file, an ONNX
    file, "random", or a function from an observation to an action. `task` is a name, an env, or a function
    that makes one. `filter` is None (as trained), True (the env's own), False, options for the env's own,
    a filter, or a function that makes one from the env. `stress` has the keys of `Stress`. `envs` allows
    that many copies of your env in one process, for batching.
    """
    requirements = [Requirement.parse(text) for text in ([require] if isinstance(require, str) else require)]
    seeds = held_out_seeds(episodes, seed)
    trial = open_subject(policy, deterministic, threshold).trial(task, task_options, filter, stress)
    if envs is not None:
        if envs < 1:
            raise ValueError(f"envs must be 1 or more, not {envs}")
        trial = replace(trial, envs=envs)
    if requirements or out is not None:
        sample = summarise(trial.run(seeds[:1]), trial.budgets)
        for requirement in requirements:
            requirement.check_name(sample)
    folder = None if out is None else claim_folder(out)
    with counting("episodes", episodes, progress) as advance:
        results = trial.run(seeds, workers, address, advance)

    summary = summarise(results, trial.budgets)
    judged = [requirement.judge(summary) for requirement in requirements]
    settings = trial.scenario.to_json() | {"deterministic": deterministic, "first_seed": seeds[0]}
    summary |= {"requirements": judged, "settings": settings, "format": FORMAT}
    if folder is not None:
        rows = [{"seed": each, **record} for each, record in zip(seeds, results.records, strict=True)]
        write_atomically(folder / "episodes.csv", Table.of("episodes", "", rows).csv())
        write_json(folder / "summary.json", summary)
    return summary
