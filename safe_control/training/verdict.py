"""Whether the last policy meets its constraints, judged on episodes that it did not learn from."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from safe_control.evaluation.statistics import bootstrap_interval, rate_interval
from safe_control.settings import Constraint
from safe_control.training.goal import Goal
from safe_control.training.sampler import Episode


def judge(goal: Goal, episodes: Sequence[Episode]) -> dict[str, Any]:
    """`met` is true when the whole 95% interval keeps the limit, false when the mean breaks it, else None.

    `feasible` says the same of all the constraints together, enforced or not.
    """
    entries, sentences = {}, []
    for name, constraint in goal.measured.items():
        entries[name] = _entry(constraint, [episode[f"constraints.{name}"] for episode in episodes])
        entries[name]["enforced"] = name in goal.enforced
        sentences.append(_sentence(name, entries[name]))
    answers = [entry["met"] for entry in entries.values()]
    feasible = False if False in answers else None if None in answers else True
    return {
        "feasible": feasible,
        "checked_episodes": len(episodes),
        "constraints": entries,
        "verdict": sentences,
    }


def _entry(constraint: Constraint, values: list[float]) -> dict[str, Any]:
    entry = {"sense": "at_most" if constraint.sign > 0 else "at_least", "limit": constraint.limit}
    if len(values) < 2:
        return entry | dict.fromkeys(("mean", "low", "high", "excess", "met"))
    is_rate = constraint.measure == "chance" or (
        constraint.signal == "success" and constraint.measure == "sum"
    )
    interval = rate_interval(round(sum(values)), len(values)) if is_rate else bootstrap_interval(values)
    excesses = constraint.sign * (np.array(interval, dtype=np.float64) - constraint.limit)
    met = False if excesses[0] > 0 else True if (excesses <= 0).all() else None
    return entry | interval._asdict() | {"excess": max(float(excesses[0]), 0.0), "met": met}


def _sentence(name: str, entry: dict[str, Any]) -> str:
    limit = f"{name} {entry['sense'].replace('_', ' ')} {entry['limit']:g}"
    limit += "" if entry["enforced"] else " (no multiplier in this mode)"
    if entry["mean"] is None:
        return f"{limit}: unknown, as too few episodes ended"
    answer = {True: "met", False: f"NOT MET, by {entry['excess']:.3g}", None: "too close to tell"}[
        entry["met"]
    ]
    return f"{limit}: {answer}; measured {entry['mean']:.3g} (95%: {entry['low']:.3g} to {entry['high']:.3g})"
