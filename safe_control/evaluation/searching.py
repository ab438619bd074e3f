"""`search`: optimise starts, pushes and actions for a violation, and save each one found."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from safe_control.evaluation.adversary import Adversary
from safe_control.evaluation.agents import MakeAgent, episode_rng
from safe_control.evaluation.counterexample import Counterexample
from safe_control.evaluation.parallel import parallel_map
from safe_control.evaluation.runner import held_out_seeds
from safe_control.evaluation.scenario import Scenario, Stress, Task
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

    scenario: Scenario
    episodes: int = 0
    margins: dict[str, float] = field(default_factory=dict)
    counterexample: Counterexample | None = None


@dataclass(frozen=True)
class Hunt:
    """A search's settings. Each layout takes one of `scenarios`, which differ in the robot's mass."""

    scenarios: Sequence[Scenario]
    make_agent: MakeAgent | None
    push: float

    def descend(self, job: tuple[int, int]) -> Descent:
        """Search the layout of a seed until a violation, or until the job's episodes are spent."""
        seed, episodes = job
        descent = Descent(self.scenarios[int(episode_rng(seed, "mass").integers(len(self.scenarios)))])
        with descent.scenario.rig() as (env, _), threadpool_limits(1):
            adversary = Adversary(env, self.make_agent(env) if self.make_agent else None, self.push)
            for start, frames in itertools.islice(adversary.descend(seed), episodes):
                descent.episodes += 1
                _lower(descent.margins, *(frame.margins for frame in frames))
                if min(descent.margins.values(), default=0.0) < 0:
                    descent.counterexample = Counterexample.of(descent.scenario, seed, start, frames)
                    break
        return descent

    def descents(self, seeds: Sequence[int], workers: int) -> Iterator[Descent]:
        """Spend as many episodes as there are seeds. Work goes out in waves, so that the caller can stop."""
        starts = range(0, len(seeds), EPISODES_A_LAYOUT)
        jobs = [(seeds[k], min(EPISODES_A_LAYOUT, len(seeds) - spent)) for k, spent in enumerate(starts)]
        for k in range(0, len(jobs), workers):
            yield from list(parallel_map(self.descend, jobs[k : k + workers], task=self.scenarios[0].task))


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
    Unless `push` (newtons) or a mass in `stress` is given, both range over what the filter was told to expect.
    """
    if min(counterexamples, workers) < 1:
        raise ValueError("counterexamples and workers must be 1 or more")
    if stress and "push" in stress:
        raise ValueError("the search chooses its own pushes: give their bound as --push")
    subject = open_subject("random" if policy is None else policy, deterministic)
    trial = subject.trial(task, task_options, True if policy is None and filter is None else filter, stress)
    hunt = _within_assumptions(trial.scenario, None if policy is None else trial.make_agent, push)
    seeds = held_out_seeds(episodes, seed)
    hunt.descend((seeds[0], 1))  # what is wrong with the input shows before a folder is made
    folder = claim_folder(out, "search")

    margins: dict[str, float] = {}
    spent, found = 0, list[dict[str, Any]]()
    with counting("episodes", episodes, progress) as advance:
        for descent in hunt.descents(seeds, 1 if trial.scenario.borrowed else workers):
            spent += descent.episodes
            advance(descent.episodes)
            _lower(margins, descent.margins)
            if descent.counterexample:
                path = folder / f"counterexample-{len(found) + 1}.json"
                found.append(_save(descent.counterexample, descent.scenario, path, animate))
            if len(found) == counterexamples:
                break
    masses = [scenario.stress.mass for scenario in hunt.scenarios]
    settings = trial.scenario.to_json() | {"push": hunt.push, "masses": masses, "seed": seed}
    result = {"format": FORMAT, "episodes": spent, "smallest_margins": margins, "counterexamples": found}
    write_json(folder / "search.json", result | {"settings": settings})
    return result | {"settings": settings, "folder": str(folder)}


def _within_assumptions(scenario: Scenario, make_agent: MakeAgent | None, push: float | None) -> Hunt:
    stated: Mapping[str, Any] = scenario.filter.options if isinstance(scenario.filter, FilterSettings) else {}
    bound = positive(stated.get("push", 0.0) if push is None else push, "push", or_zero=True)
    error = positive(stated.get("mass_error", 0.0), "mass_error", or_zero=True)
    if not error or "mass" in scenario.stress.model_fields_set:
        return Hunt([scenario], make_agent, bound)
    extremes = [Stress.parse(dict(scenario.stress) | {"mass": 1 + change}) for change in (-error, error)]
    return Hunt([replace(scenario, stress=stress) for stress in extremes], make_agent, bound)


def _lower(smallest: dict[str, float], *others: Mapping[str, float]) -> None:
    for margins in others:
        for name, margin in margins.items():
            if math.isnan(margin):
                raise ValueError(f"the env gave NaN as the margin of {name}")
            if margin < smallest.get(name, math.inf):
                smallest[name] = float(margin)


def _save(example: Counterexample, scenario: Scenario, path: Path, animate: bool) -> dict[str, Any]:
    write_atomically(path, example.model_dump_json())
    with scenario.rig() as (env, _):
        modes = env.metadata.get("render_modes", ()) if isinstance(scenario.task, str) else [env.render_mode]
    gif = path.with_suffix(".gif") if animate and "rgb_array" in modes else None
    described = example.model_dump(include={"margin", "constraint", "step"})
    exact = example.run(scenario, gif) == described
    return described | {"file": str(path), "animation": gif and str(gif), "replays_exactly": exact}
