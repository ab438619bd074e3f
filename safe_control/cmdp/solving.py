"""`solve`: one entry to every method for a finite CMDP."""

import pkgutil
from pathlib import Path
from typing import Any

import numpy as np

from safe_control.cmdp.checks import check_known
from safe_control.cmdp.evaluation import greedy
from safe_control.cmdp.file import Source, load
from safe_control.cmdp.solution import Solution
from safe_control.files import PathLike, claim_folder, write_json

FORMAT = 1
# Each is imported when chosen, as cvxpy is slow to import.
METHODS = {
    "lp": ("lp:solve_lp", ()),
    "gradient": ("gradient:solve_gradient", ("rule", "gains", "iterations", "average")),
    "appropo": ("approach:solve_appropo", ()),
}
DETERMINISTIC = ("deterministic:solve_deterministic", ("time_limit",))


def solve(
    problem: Source,
    method: str = "lp",
    *,
    deterministic: bool = False,
    out: PathLike | None = None,
    **options: Any,
) -> Solution:
    """Solve a CMDP, a problem file or such a file's mapping. An infeasible one gives `feasible=False`.

    `deterministic` takes the option `time_limit`, and "gradient" takes `rule`, `gains`, `iterations` and
    `average`. `out` is a new folder for solution.json, and for the plot of iterates or the mixture.
    """
    check_known([method], METHODS, "method", "solve")
    if deterministic and method != "lp":
        raise ValueError(f"deterministic goes with the method lp, not {method}")
    function, valid = DETERMINISTIC if deterministic else METHODS[method]
    for name in options.keys() - valid:
        raise ValueError(
            f"{name} does not apply to the method {method}{' with deterministic' * deterministic}"
        )
    cmdp = load(problem)
    if not cmdp.used:
        raise ValueError("there is nothing to solve: give maximize, minimize or constraints")
    if not deterministic:
        cmdp.common_discount()
    folder = None if out is None else claim_folder(out)
    if cmdp.doomed_start:
        any_policy, note = (
            greedy(cmdp, np.zeros(len(cmdp.actions))),
            f"No policy is safe: {cmdp.doomed_start}.",
        )
        solution = Solution(cmdp, any_policy, details={"conflict": ["forbidden"]}, notes=[note])
    else:
        solution = pkgutil.resolve_name(f"safe_control.cmdp.{function}")(cmdp, **options)
    if folder is not None:
        _save(solution, folder)
    return solution


def _save(solution: Solution, folder: Path) -> None:
    write_json(folder / "solution.json", {"format": FORMAT} | solution.to_json())
    if solution.mixture:
        solution.mixture.save(folder / "mixture")
    if solution.iterates:
        from safe_control.cmdp.plot import write_iterates

        write_iterates(solution, folder)
