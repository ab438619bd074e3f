"""`search`: optimise starts, pushes and actions for a violation, and save each one found."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from safe_control.evaluation.adversary import Adversary
from safe_control.evaluation.counterexample import Counterexample
from safe_control.evaluation.parallel import parallel_map
from safe_control.evaluation.runner import Trial, held_out_seeds
from safe_control.evaluation.scenario import Task
from safe_control.evaluation.subjects import open_subject
from safe_control.files import PathLike, claim_folder, write_atomically, write_json
from safe_control.progress import counting
from safe_control.settings import FilterSettings
from safe_filters.arrays import positive

FORMAT = 1
EPISODES_A_LAYOUT = 80


@dataclass
class Descent:
    """What the search of one layout came to."""

    episodes: int = 0
    margins: dict[str, float] = field(default_factory=dict)
    counterexample: Counterexample | None = None


@dataclass(frozen=True)
class Hunt:
    trial: Trial
    with_agent: bool
    push: float

    def descend(self, job: tuple[int, int]) -> Descent:
        """Search the layout of one seed until a violation, or until its episodes are spent."""
        (seed, episodes), scenario, descent = job, self.trial.scenario, Descent()
        rig = scenario.make()
        try:
            adversary = Adversary(
                rig.env, self.trial.make_agent(rig.env) if self.with_agent else None, self.push
            )
            with threadpool_limits(1):
                for start, frames in itertools.islice(adversary.descend(seed, seed), episodes):
                    descent.episodes += 1
                    _lower(descent.margins, *(frame.margins for frame in frames))
                    if min(descent.margins.values()) < 0:
                        descent.counterexample = Counterexample.of(scenario, seed, start, frames)
                        break
        finally:
            scenario.close(rig)
        return descent


def search(
    policy: Any = None,
    task: Task | None = None,
    *,
    episodes: int = 1000,
    push: float | None = None,
    counterexamples: int = 1,
    seed: int = 0,
    filter: Any = None,
    deterministic: bool = False,
    task_options: Mapping[str, Any] | None = None,
    stress: Mapping[str, float] | None = None,
    animate: bool = True,
    workers: int = 1,
    out: PathLike | None = None,
    progress: bool = False,
) -> dict[str, Any]:
    """Search until `counterexamples` are found, each in another layout, or `episodes` are spent.

    Without a policy the search chooses the actions too, which tests the filter: by default the task's own.
    `push` bounds the outside force in newtons; by default it is the bound that the filter was given.
    """
    if counterexamples < 1 or workers < 1:
        raise ValueError(
            f"counterexamples and workers must be 1 or more, not {counterexamples} and {workers}"
        )
    if stress and "push" in stress:
        raise ValueError("the search chooses its own pushes: give their bound as --push")
    subject = open_subject("random" if policy is None else policy, deterministic)
    trial = subject.trial(task, task_options, True if policy is None and filter is None else filter, stress)
    own: Any = trial.scenario.filter
    bound = (
        (own.options.get("push", 0.0) if isinstance(own, FilterSettings) else 0.0) if push is None else push
    )
    hunt = Hunt(trial, policy is not None, positive(bound, "push", or_zero=True))  # type: ignore[arg-type]
    seeds = held_out_seeds(episodes, seed)
    hunt.descend((seeds[0], 1))
    folder = claim_folder(out, "search")

    spent, margins, found = 0, {}, []  # type: ignore[var-annotated]
    jobs = [
        (seeds[i], min(EPISODES_A_LAYOUT, episodes - spent))
        for i, spent in enumerate(range(0, episodes, EPISODES_A_LAYOUT))
    ]
    workers = 1 if trial.scenario.borrowed else workers
    waves = (
        parallel_map(hunt.descend, jobs[i : i + workers], workers, task=trial.scenario.task)
        for i in range(0, len(jobs), workers)
    )
    with counting("episodes", episodes, progress) as advance:
        for descent in itertools.chain.from_iterable(map(list, waves)):
            spent += descent.episodes
            advance(descent.episodes)
            _lower(margins, descent.margins)
            if descent.counterexample:
                path = folder / f"counterexample-{len(found) + 1}.json"
                found.append(_save(descent.counterexample, trial, path, animate))
            if len(found) == counterexamples:
                break
    result = {"format": FORMAT, "episodes": spent, "smallest_margins": margins, "counterexamples": found}
    result |= {
        "settings": trial.scenario.to_json() | {"push": hunt.push, "seed": seed},
        "folder": str(folder),
    }
    write_json(folder / "search.json", result)
    return result


def _lower(smallest: dict[str, float], *others: Mapping[str, float]) -> None:
    for margins in others:
        for name, margin in margins.items():
            if math.isnan(margin):
                raise ValueError(f"the env gave NaN as the margin of {name}")
            if margin < smallest.get(name, math.inf):
                smallest[name] = float(margin)


def _save(example: Counterexample, trial: Trial, path: Path, animate: bool) -> dict[str, Any]:
    write_atomically(path, example.model_dump_json())
    rig = trial.scenario.make()
    named = isinstance(trial.scenario.task, str)
    can_render = "rgb_array" in (rig.env.metadata.get("render_modes", ()) if named else [rig.env.render_mode])
    trial.scenario.close(rig)
    gif = path.with_suffix(".gif") if animate and can_render else None
    described = example.model_dump(include={"margin", "constraint", "step"})
    exact = example.run(trial.scenario, gif) == described
    return described | {"file": str(path), "animation": gif and str(gif), "replays_exactly": exact}
