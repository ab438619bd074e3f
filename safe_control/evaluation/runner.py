"""Run episodes in batches and in parallel.

Seeds are cut into fixed blocks, and each block is batched the same way wherever it runs. So the result does
not depend on the number of workers, down to the last bit.
"""

import math
import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from typing import Any

import joblib
import numpy as np
from threadpoolctl import threadpool_limits

from safe_control.evaluation.agents import Agent, MakeAgent, episode_rng
from safe_control.evaluation.episodes import Episodes, latency_bin
from safe_control.evaluation.parallel import parallel_map
from safe_control.evaluation.scenario import Rig, Scenario
from safe_control.evaluation.tally import Tally
from safe_control.settings import Constraint

FIRST_SEED = 1_000_000_000
MAX_EPISODES = 1_000_000
MAX_STEPS = 1_000_000
BLOCK = 50
BLOCKS_IN_A_JOB = 20
CLUSTER_JOBS = 64
WORTH_WORKERS_SECONDS = 15.0
SEPARATE_COPIES = ("safe_envs", "safe_control", "gymnasium")


def held_out_seeds(episodes: int, seed: int = 0) -> range:
    """Seeds for evaluation. Each `seed` gives another set."""
    if not 1 <= episodes <= MAX_EPISODES:
        raise ValueError(f"episodes must be between 1 and {MAX_EPISODES:,}, not {episodes}")
    if seed < 0:
        raise ValueError(f"seed must be 0 or more, not {seed}")
    first = FIRST_SEED + seed * MAX_EPISODES
    return range(first, first + episodes)


@dataclass(frozen=True)
class Trial:
    """An agent in a scenario, with the budgets to measure and the seeds whose paths to keep.

    `envs` is how many copies of the env may run side by side in one process. A trial that holds the caller's
    own objects `stays_here`, unless workers are asked for.
    """

    make_agent: MakeAgent
    scenario: Scenario
    budgets: Mapping[str, Constraint] = field(default_factory=dict)
    traced: Sequence[int] = ()
    envs: int | None = None
    stays_here: bool = False

    def run(
        self,
        seeds: Sequence[int],
        workers: int | None = 1,
        address: str | None = None,
        progress: Callable[[int], object] = lambda count: None,
    ) -> Episodes:
        """Run one episode for each seed. With `workers=None`, all cores join in once the job proves long."""
        if workers is not None and workers < 1:
            raise ValueError(f"workers must be 1 or more, not {workers}")
        if self.scenario.borrowed and (address or (workers or 1) > 1):
            raise ValueError("workers cannot share one env: pass a function that makes it")
        parts: list[Episodes] = []
        if address is None and workers in (None, 1):
            may_hand_over = workers is None and not self.stays_here and joblib.cpu_count() > 1
            with closing(self._blocks(seeds)) as blocks:
                for part, seconds in blocks:
                    parts.append(part)
                    progress(len(part))
                    left = seconds * (len(seeds) / BLOCK - len(parts))
                    if may_hand_over and len(parts) > 1 and left > WORTH_WORKERS_SECONDS:
                        break
        if rest := seeds[BLOCK * len(parts) :]:
            count = workers or (CLUSTER_JOBS if address else joblib.cpu_count())
            size = BLOCK * min(BLOCKS_IN_A_JOB, math.ceil(len(rest) / BLOCK / count))
            for part in parallel_map(self.run, _cut(rest, size), count, address, self.scenario.task):
                parts.append(part)
                progress(len(part))
        return Episodes.join(parts)

    def check(self) -> None:
        """Make the env and the agent, and ask for one action, so that a mismatch shows before long work."""
        with self.scenario.rig() as rig:
            agent = self.make_agent(rig.env)
            episode = _Episode(self, agent, rig, FIRST_SEED)
            agent.act([episode.observation], [episode.memory])

    def _blocks(self, seeds: Sequence[int]) -> Generator[tuple[Episodes, float], None, None]:
        """Yield each block's episodes and seconds."""
        with ExitStack() as stack:
            rigs = [stack.enter_context(self.scenario.rig())]
            agent = self.make_agent(rigs[0].env)
            width = min(agent.width, len(seeds), self._most_envs(rigs[0]))
            rigs += [stack.enter_context(self.scenario.rig()) for _ in range(width - 1)]
            if len({id(rig.env.unwrapped) for rig in rigs}) < width:
                raise ValueError(
                    "a batch needs separate envs: pass a function that makes a new one each time"
                )
            stack.enter_context(threadpool_limits(1))
            for block in _cut(seeds, BLOCK):
                start = time.perf_counter()
                yield self._run_block(agent, rigs, block), time.perf_counter() - start

    def _most_envs(self, rig: Rig) -> int:
        """Copies of an unknown env may share one simulation, as those on PyBullet's default client do."""
        known = type(rig.env.unwrapped).__module__.partition(".")[0] in SEPARATE_COPIES
        return self.envs or (BLOCK if known and not self.scenario.borrowed else 1)

    def _run_block(self, agent: Agent, rigs: list[Rig], seeds: Sequence[int]) -> Episodes:
        timed = hasattr(rigs[0].env.unwrapped, "control_period")
        result = Episodes(time_unit="s" if timed else "steps")
        waiting = iter(seeds)
        started = [_Episode(self, agent, rig, seed) for rig, seed in zip(rigs, waiting, strict=False)]
        running = list(started)
        while running:
            actions = agent.act([each.observation for each in running], [each.memory for each in running])
            for episode, action in zip(list(running), actions, strict=True):
                if episode.step(action, result):
                    running.remove(episode)
                    if (seed := next(waiting, None)) is not None:
                        started.append(_Episode(self, agent, episode.rig, seed))
                        running.append(started[-1])
        result.records = [episode.tally.record() for episode in started]
        result.traces = [episode.trace for episode in started if episode.trace]
        return result


class _Episode:
    def __init__(self, trial: Trial, agent: Agent, rig: Rig, seed: int):
        self.rig = rig
        self.observation, _ = rig.env.reset(seed=seed)
        self.memory = agent.begin(episode_rng(seed, "agent"))
        task: Any = rig.env.unwrapped
        self._task = task
        period = getattr(self._task, "control_period", 1.0)
        self.tally = Tally(trial.budgets, period)
        self.trace: dict[str, Any] = {}
        # Other people's envs use these names for other things.
        if seed in trial.traced and all(
            callable(getattr(self._task, name, None)) for name in ("scene", "trace")
        ):
            scene = {name: np.asarray(value).tolist() for name, value in task.scene().items()}
            self.trace = {"scene": scene, "period": period, "path": [self._place()], "violations": []}

    def step(self, action: Any, result: Episodes) -> bool:
        """Take one step, and return whether the episode has ended."""
        self.observation, reward, terminated, truncated, info = self.rig.env.step(action)
        last = terminated or truncated
        self.tally.add(float(reward), info, last)
        if self.rig.probe is not None:
            result.latencies[latency_bin(self.rig.probe.seconds)] += 1
        if self.trace:
            self.trace["path"].append(self._place())
            self.trace["violations"] += [self.tally.length] if info.get("cost", 0) > 0 else []
        if self.tally.length == MAX_STEPS and not last:
            raise ValueError(f"an episode ran for {MAX_STEPS:,} steps: set the task option max_episode_steps")
        return last

    def _place(self) -> list[float]:
        return [round(float(value), 4) for value in self._task.trace()]


def _cut(seeds: Sequence[int], size: int) -> Iterator[Sequence[int]]:
    return (seeds[start : start + size] for start in range(0, len(seeds), size))
