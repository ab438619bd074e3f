"""CMDPs from JSON and YAML files."""

from collections import Counter
from collections.abc import Callable, Mapping
from itertools import filterfalse
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field
from scipy import sparse

from safe_control.cmdp.checks import check_known
from safe_control.cmdp.examples import rover, two_state
from safe_control.cmdp.problem import CMDP
from safe_control.files import PathLike, read_data
from safe_control.settings import Number, Settings

Source = CMDP | Mapping[str, Any] | PathLike
EXAMPLES: dict[str, Callable[[], CMDP]] = {"rover": rover, "two_state": two_state}
# A state's name alone stands for that state with probability 1.
Distribution = Annotated[dict[str, Number], BeforeValidator(lambda v: {v: 1} if type(v) in (str, int) else v)]
MAX_JSON_BYTES = 100 << 20
MAX_YAML_BYTES = 1 << 20  # YAML parses far more slowly


class Transition(Settings, coerce_numbers_to_str=True):
    state: str
    action: str
    next: Distribution
    rewards: dict[str, Number] = Field(default_factory=dict)


class ProblemFile(Settings, coerce_numbers_to_str=True):
    discount: Number
    discounts: dict[str, Number] = Field(default_factory=dict)
    initial: Distribution
    maximize: str | None = None
    minimize: str | None = None
    constraints: dict[str, dict[str, Number]] = Field(default_factory=dict)
    rewards: tuple[str, ...] = ()
    terminal: tuple[str, ...] = ()
    forbidden: tuple[str, ...] = ()
    transitions: list[Transition] = Field(min_length=1)


def load(source: Source) -> CMDP:
    """A CMDP from a JSON or YAML file, from the mapping that such a file holds, or by an example's name."""
    content = read_source(source)
    try:
        return content if isinstance(content, CMDP) else from_dict(content)
    except ValueError as error:
        raise ValueError(str(error) if content is source else f"{source}: {error}") from None


def read_source(source: Source) -> Any:
    """A CMDP, or the unchecked data for one."""
    if isinstance(source, CMDP | Mapping):
        return source
    if source in EXAMPLES and not Path(source).is_file():
        return EXAMPLES[str(source)]()
    return read_data(source, MAX_JSON_BYTES if Path(source).suffix.lower() == ".json" else MAX_YAML_BYTES)


def from_dict(content: Mapping[str, Any]) -> CMDP:
    """A CMDP from a mapping with the keys of a problem file."""
    file = ProblemFile.parse(content)
    acting = dict.fromkeys(row.state for row in file.transitions)
    states = {name: k for k, name in enumerate(dict.fromkeys([*acting, *file.terminal, *file.forbidden]))}
    _check_entries(file, states)
    rows = sorted(file.transitions, key=lambda row: states[row.state])
    pair_state = np.array([states[row.state] for row in rows], dtype=np.int64)
    probabilities = [probability for row in rows for probability in row.next.values()]
    columns = [states[name] for row in rows for name in row.next]
    starts = np.cumsum([0, *(len(row.next) for row in rows)])
    names = dict.fromkeys([*(name for row in rows for name in row.rewards), *file.rewards])
    return CMDP(
        states=list(states),
        actions=[row.action for row in rows],
        pair_state=pair_state,
        pair_action=np.arange(len(rows)) - np.searchsorted(pair_state, pair_state),
        transitions=sparse.csr_array((probabilities, columns, starts), shape=(len(rows), len(states))),
        rewards={name: np.array([row.rewards.get(name, 0.0) for row in rows]) for name in names},
        initial=np.array([file.initial.get(name, 0.0) for name in states]),
        **file.model_dump(exclude={"initial", "rewards", "terminal", "transitions"}),
    )


def _check_entries(file: ProblemFile, states: dict[str, int]) -> None:
    """Leave no way for a misspelt name to make a new state or reward."""
    if not (file.maximize or file.minimize):
        raise ValueError("name a reward under maximize or minimize")
    counts = Counter(name for row in file.transitions for name in row.rewards)
    rewards = dict.fromkeys([*counts, *file.rewards])
    for key in ("maximize", "minimize"):
        check_known(filter(None, [getattr(file, key)]), rewards, "reward", key)
    check_known(file.constraints, rewards, "reward", "constraints")
    check_known(file.initial, states, "state", "initial")
    declared = {file.maximize, file.minimize, *file.constraints, *file.discounts, *file.rewards}
    stray = {name for name, count in counts.items() if count < len(file.transitions)} - declared
    terminal = set(file.terminal)
    seen: dict[tuple[str, str], int] = {}
    for k, row in enumerate(file.transitions):
        where = f"transitions.{k} (state {row.state!r}, action {row.action!r})"
        if (first := seen.setdefault((row.state, row.action), k)) != k:
            raise ValueError(f"{where} repeats transitions.{first}")
        if row.state in terminal:
            raise ValueError(f"{where}: a state that is listed under terminal has no actions")
        for name in filterfalse(states.__contains__, row.next):
            raise ValueError(f"{where}: unknown state {name!r}; give it an action or list it under terminal")
        for name in stray.intersection(row.rewards):
            raise ValueError(f"{where}: unknown reward {name!r}; if it is meant, list it under rewards")
    entered = {name for row in file.transitions for name in (row.state, *row.next)}
    check_known(file.forbidden, dict.fromkeys(filter(entered.__contains__, states)), "state", "forbidden")
