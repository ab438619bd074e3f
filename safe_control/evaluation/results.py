"""Trained runs with their held-out episodes, grouped into the methods that a report compares."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self, get_args

import numpy as np

from safe_control.config import Mode
from safe_control.evaluation.episodes import Episodes
from safe_control.evaluation.parallel import parallel_map
from safe_control.evaluation.runner import Trial, held_out_seeds
from safe_control.evaluation.statistics import Interval, difference_interval, ratio_scores, seed_interval
from safe_control.evaluation.subjects import open_subject
from safe_control.evaluation.summary import RATES, estimate, summarise
from safe_control.files import read_data, write_json
from safe_control.runs import Run

FORMAT = 1
FILE = "evaluation.json"
MAX_BYTES = 1 << 30
TRACED_EPISODES = 6
SAME_METHOD_DESPITE = {"seed", "seeds", "modes", "episodes", "resources"}


@dataclass(frozen=True)
class Result:
    """A run, its held-out episodes and, if it trained behind a filter, the same episodes without it."""

    run: Run
    episodes: Episodes
    unfiltered: Episodes | None

    @classmethod
    def read(cls, run: Run) -> Self | None:
        """The evaluation that a comparison stored with the run, if there is one."""
        if not (run.folder / FILE).exists():
            return None
        data = read_data(run.folder / FILE, MAX_BYTES)
        if data.get("format") != FORMAT:
            raise ValueError(f"{run.folder / FILE} is not an evaluation of format {FORMAT}")
        unfiltered = data["unfiltered"] and Episodes.from_json(data["unfiltered"])
        return cls(run, Episodes.from_json(data["episodes"]), unfiltered)

    @property
    def name(self) -> str:
        return self.run.folder.resolve().name

    def save(self) -> None:
        unfiltered = self.unfiltered and self.unfiltered.to_json()
        data = {"format": FORMAT, "episodes": self.episodes.to_json(), "unfiltered": unfiltered}
        if not (self.run.folder / FILE).exists():
            write_json(self.run.folder / FILE, data)

    @cached_property
    def summary(self) -> dict[str, Any]:
        return summarise(self.episodes, self.run.config.stated())

    def interval(self, name: str) -> Interval | None:
        """One of the summary's intervals; `unfiltered.` before a name gives it with the filter removed."""
        if name.startswith("unfiltered."):
            return estimate(self.unfiltered, name.removeprefix("unfiltered.")) if self.unfiltered else None
        found = (self.summary["filter"] or {}).get(name) or self.summary.get(name)
        return found and Interval(**found)

    def budgets(self, met: bool | None) -> list[str]:
        """The budgets that were met, missed or, for None, too close to tell."""
        return [name for name, budget in self.summary["budgets"].items() if budget["met"] is met]

    @property
    def within_budget(self) -> bool | None:
        return False if self.budgets(False) else None if self.budgets(None) else True

    def row(self) -> dict[str, Any]:
        """This run's line of results.csv."""
        config, training, budgets = self.run.config, self.run.summary(), self.summary["budgets"]
        row: dict[str, Any] = {"task": config.task, "mode": config.mode, "seed": config.seed}
        for name in ("success_rate", "energy", "violation_rate", "return", "cost", "intervention_rate"):
            values = self.interval(name) or (None, None, None)
            row |= dict(zip((name, f"{name}_low", f"{name}_high"), values, strict=True))
        row |= {name: training.get(name) for name in ("train_violating_steps", "train_steps", "seconds")}
        row |= {"episodes": len(self.episodes), "violating_steps": self.summary["violating_steps"]}
        row["budgets_met"] = self.within_budget
        for name, budget in budgets.items():
            row |= {f"budget.{name}.{key}": budget[key] for key in ("mean", "limit", "met")}
        for name in ("unfiltered.success_rate", "unfiltered.violation_rate"):
            interval = self.interval(name)
            row[name.replace(".", "_")] = interval and interval.mean
        return row | {"run": self.name}


@dataclass(frozen=True)
class Method:
    """Runs that differ only in their training seed."""

    label: str
    results: Sequence[Result]

    def interval(self, name: str) -> Interval | None:
        """The mean over the seeds, with bounds that allow for both the seeds and the episodes."""
        runs = [result.interval(name) for result in self.results]
        if None in runs:
            return None
        mean, low, high = seed_interval([run for run in runs if run])
        floor = 0.0 if all(run and run.low >= 0 for run in runs) and name != "return" else -np.inf
        return Interval(mean, max(low, floor), min(high, 1.0) if name.endswith("_rate") else high)

    def scores(self, name: str) -> np.ndarray | None:
        """A value for each seed and episode, whose mean is the named figure. None if the env gives none."""
        runs = [result.episodes for result in self.results]
        if name == "success_per_joule":
            if not all("success" in each and "energy" in each and each["energy"].sum() > 0 for each in runs):
                return None
            return np.array([ratio_scores(each["success"], each["energy"]) for each in runs])
        column = RATES.get(name, name)
        return np.array([each[column] for each in runs]) if all(column in each for each in runs) else None

    def minus(self, other: Self, name: str) -> Interval | None:
        """The difference from another method, on paired episodes."""
        first, second = self.scores(name), other.scores(name)
        return None if first is None or second is None else difference_interval(first, second)

    def training_total(self, name: str) -> float | None:
        values = [result.run.summary().get(name) for result in self.results]
        return None if None in values else sum(value or 0 for value in values)


def evaluate_runs(runs: Sequence[Run], count: int, address: str | None = None) -> Iterator[Result]:
    """Yield each run's result on the same `count` episodes: the stored ones first, then the others."""
    seeds, jobs = held_out_seeds(count), {}
    for run in sorted(runs, key=lambda run: not run.config.filtered):  # the slowest start first
        if (stored := Result.read(run)) and len(stored.episodes) == count:
            yield stored
        else:
            subject = open_subject(run)
            traced = replace(subject.trial(), traced=seeds[:TRACED_EPISODES])
            jobs[run] = traced, subject.trial(filter=False) if run.config.filtered else None
    answers = parallel_map(partial(_run_each, seeds), jobs.values(), None, address, runs[0].config.task)
    for run, answer in zip(jobs, answers, strict=True):
        yield Result(run, *answer)


def _run_each(seeds: Sequence[int], trials: Sequence[Trial | None]) -> list[Episodes | None]:
    return [trial.run(seeds) if trial else None for trial in trials]


def group_runs(runs: Sequence[Run]) -> dict[str, list[Run]]:
    """Label runs by mode. Another setting of a mode, or a repeated seed, goes by its folder's name too."""
    groups: dict[str, list[Run]] = {}
    for run in runs:
        if (run.config.task, run.config.task_options) != (runs[0].config.task, runs[0].config.task_options):
            raise ValueError(f"{run.folder} and {runs[0].folder} are runs of different tasks")
        label = next((label for label, members in groups.items() if _belongs(run, members)), None)
        if label is None:
            names = [run.config.mode, f"{run.config.mode} ({run.folder.resolve().name})", str(run.folder)]
            label = next(name for name in names if name not in groups)
        groups.setdefault(label, []).append(run)
    return groups


def _belongs(run: Run, members: Sequence[Run]) -> bool:
    first, second = (each.config.model_dump(exclude=SAME_METHOD_DESPITE) for each in (run, members[0]))
    return first == second and all(run.config.seed != member.config.seed for member in members)


def find_runs(folder: Path) -> list[Run]:
    """The run in a folder, or the runs just below it, in the order of their modes and seeds."""
    files = [folder / "run.json"] if (folder / "run.json").exists() else sorted(folder.glob("*/run.json"))
    if not files:
        raise FileNotFoundError(f"{folder} holds no run" if folder.exists() else f"{folder} does not exist")
    runs = [Run.open(file.parent) for file in files]
    return sorted(runs, key=lambda run: (get_args(Mode).index(run.config.mode), run.config.seed))
