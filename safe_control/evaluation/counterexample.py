"""An episode that broke a constraint, stored so that it replays exactly and without its agent."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import gymnasium as gym
import numpy as np
from pydantic import JsonValue

from safe_control.evaluation.animation import Film
from safe_control.evaluation.disturbances import pushable
from safe_control.evaluation.scenario import Guard, Scenario, Task
from safe_control.files import PathLike, read_data
from safe_control.settings import Settings, Whole
from safe_filters.costs import read_cost

MAX_BYTES = 1 << 27
Move = tuple[Any, Any]  # the proposed action, and the push in newtons or None


class Frame(NamedTuple):
    """One step: what was asked for, and each constraint's smallest margin during it."""

    action: Any
    push: Any
    margins: Mapping[str, float]


def play(env: gym.Env, seed: int, start: Any, choose: Callable[[int, Any], Move | None]) -> Iterator[Frame]:
    """Run one episode. `choose(step, observation)` gives each move, or None to stop."""
    observation, _ = env.reset(seed=seed, options={"start": start} if len(start) else None)
    step, ended = 0, False
    while not ended and (move := choose(step, observation)) is not None:
        action, push = move
        if push is not None:
            pushable(env).push = np.array(push)
        observation, _, terminated, truncated, info = env.step(
            action.copy() if isinstance(action, np.ndarray) else action
        )
        yield Frame(action, push, info.get("margins") or {"cost": 0.0 - read_cost(info, "cost")})
        step, ended = step + 1, terminated or truncated


def deepest(frames: list[Frame]) -> dict[str, Any]:
    """The smallest margin of an episode, its constraint, and its step, counted from 1."""
    margin, step, name = min(
        (margin, step, name) for step, frame in enumerate(frames, 1) for name, margin in frame.margins.items()
    )
    return {"margin": float(margin), "constraint": name, "step": step}


class Counterexample(Settings):
    """`actions` are those proposed to the filter, so that a replay shows whether a changed filter holds."""

    format: Literal[1]
    scenario: dict[str, JsonValue]
    seed: Whole
    start: list[float]
    margin: float
    constraint: str
    step: int
    dtype: str
    actions: list[Any]
    pushes: list[list[float] | None]

    @classmethod
    def of(cls, scenario: Scenario, seed: int, start: np.ndarray, frames: list[Frame]) -> "Counterexample":
        actions = np.array([frame.action for frame in frames])
        return cls(
            format=1,
            scenario=scenario.to_json(),
            seed=seed,
            start=start.tolist(),
            **deepest(frames),
            dtype=actions.dtype.name,
            actions=actions.tolist(),
            pushes=[None if frame.push is None else frame.push.tolist() for frame in frames],
        )

    def run(self, scenario: Scenario, gif: PathLike | None = None) -> dict[str, Any]:
        """Play the episode again, and return its smallest margin."""
        moves = dict(enumerate(zip(np.array(self.actions, self.dtype), self.pushes, strict=True)))
        if gif is not None and isinstance(scenario.task, str):
            scenario = replace(scenario, options={**scenario.options, "render_mode": "rgb_array"})
        frames = []
        with scenario.rig() as (env, _):
            film = None if gif is None else Film(env, Path(gif), self.step)
            for frame in play(env, self.seed, self.start, lambda step, _: moves.get(step)):
                frames.append(frame)
                if film:
                    film.shoot(len(frames), self.constraint, frame.margins.get(self.constraint, np.inf))
        if film:
            film.save()
        return deepest(frames)


def replay(
    file: PathLike, *, gif: PathLike | None = None, task: Task | None = None, filter: Guard | None = None
) -> dict[str, Any]:
    """Play a counterexample again. `exact` says whether it gave the stored margin, to the last bit.

    `task` and `filter` stand in for the stored ones. They are needed if the search was given objects.
    """
    data = read_data(file, MAX_BYTES)
    try:
        example = Counterexample.parse(data)
    except ValueError as error:
        raise ValueError(f"{file} is not a counterexample: {error}") from None
    stored = dict(example.scenario)
    given: dict[str, Any] = {
        name: value for name, value in (("task", task), ("filter", filter)) if value is not None
    }
    for name in ("task", "filter"):
        if stored[name] == "custom":
            if name not in given:
                raise ValueError(
                    f"{file} was found with a {name} made in Python: pass it to replay({name}=...)"
                )
            stored[name] = "" if name == "task" else None
    found = example.run(replace(Scenario.from_json(stored), **given), gif)
    exact = found == example.model_dump(include=set(found))
    return found | {"violated": found["margin"] < 0, "exact": exact, "stored_margin": example.margin}
