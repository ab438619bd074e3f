"""Whether the last policy meets its constraints, judged on episodes that it did not learn from."""

from collections.abc import Sequence
from typing import Any

from safe_control.evaluation.statistics import judge_limit
from safe_control.training.goal import Goal
from safe_control.training.sampler import Episode


def judge(goal: Goal, episodes: Sequence[Episode]) -> dict[str, Any]:
    """`met` is true when the whole 95% interval keeps the limit, false when the mean breaks it, else None.

    `feasible` says the same of all the constraints together, enforced or not.
    """
    entries, sentences = {}, []
    for name, constraint in goal.measured.items():
        if not episodes:
            entries[name] = {"limit": constraint.limit, "met": None, "enforced": name in goal.enforced}
            sentences.append(f"{name}: unknown, as no episode ended")
            continue
        entries[name] = judge_limit(constraint, [episode[f"constraints.{name}"] for episode in episodes])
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


def _sentence(name: str, entry: dict[str, Any]) -> str:
    limit = f"{name} {entry['sense'].replace('_', ' ')} {entry['limit']:g}"
    limit += "" if entry["enforced"] else " (no multiplier in this mode)"
    answer = {True: "met", False: f"NOT MET, by {entry['excess']:.3g}", None: "too close to tell"}[
        entry["met"]
    ]
    return f"{limit}: {answer}; measured {entry['mean']:.3g} (95%: {entry['low']:.3g} to {entry['high']:.3g})"
