"""The exact frontier of a finite CMDP."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from safe_control.cmdp.coverage import coverage_set
from safe_control.cmdp.evaluation import Table, evaluate
from safe_control.cmdp.file import Source, load
from safe_control.files import PathLike, claim_folder, write_json
from safe_control.mixture import Mixture
from safe_control.pareto.geometry import cheapest


def trace_finite(
    source: Source,
    out: PathLike | None,
    maximize: Sequence[str],
    minimize: Sequence[str],
    floor: float | None,
) -> tuple[Path, dict[str, Any]]:
    """By default the rewards are the objective and each with a one-sided constraint, whose limit is dropped.

    `floor` is a floor on the first of two rewards that is maximised; the answer is best in the other.
    """
    cmdp = load(source)
    senses = dict.fromkeys(maximize, 1.0) | dict.fromkeys(minimize, -1.0)
    if len(senses) < len(maximize) + len(minimize):
        raise ValueError("a reward is named twice among maximize and minimize")
    if not senses:
        one_sided = {
            each.reward: -each.sign for each in cmdp.limits if len(cmdp.constraints[each.reward]) == 1
        }
        senses = dict(sorted((one_sided | cmdp.objective).items(), key=lambda item: -item[1]))
    if floor is not None and (len(senses) != 2 or max(senses.values()) < 0 or not np.isfinite(floor)):
        raise ValueError(f"success must be a number, a floor on a maximised one of two rewards; got {senses}")
    solutions = coverage_set(cmdp, senses)
    folder = claim_folder(out, "frontier")
    members = [each.probabilities for each in solutions]
    write_json(folder / "policies.json", [_taken(each.policy) for each in solutions])
    answer = None
    if floor is not None:
        gains, others = (
            np.array([sense * each.values[name] for each in solutions]) for name, sense in senses.items()
        )
        if (weights := cheapest(gains, -others, floor)) is not None:
            mixture = Mixture(members, weights)
            answer = {
                "values": evaluate(cmdp, mixture),
                "members": [{"point": int(k), "weight": float(weights[k])} for k in np.flatnonzero(weights)],
                "policy": mixture.save(folder / "answer").name,
            }
    points = [{"values": each.values} for each in solutions]
    return folder, {"senses": senses, "points": points, "success": floor, "answer": answer}


def _taken(policy: Table) -> Table:
    return {state: {action: p for action, p in choices.items() if p} for state, choices in policy.items()}
