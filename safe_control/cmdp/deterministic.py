"""The best deterministic stationary policy, by mixed-integer programming. The problem is NP-hard."""

import time
from typing import Any

import cvxpy as cp
import numpy as np

from safe_control.cmdp.evaluation import greedy
from safe_control.cmdp.lp import solve_lp
from safe_control.cmdp.problem import CMDP
from safe_control.cmdp.program import OccupancyProgram, maximise
from safe_control.cmdp.solution import Solution
from safe_filters.arrays import positive


def solve_deterministic(cmdp: CMDP, time_limit: float = 60.0) -> Solution:
    """Search for `time_limit` seconds. `details["proven"]` says whether the search was complete.

    `details["determinism_cost"]` is the objective lost against the best randomised policy.
    """
    positive(time_limit, "time_limit")
    discounts = set(map(cmdp.discount_of, cmdp.used))
    relaxed = solve_lp(cmdp) if len(discounts) == 1 else None
    if relaxed and not relaxed.feasible:
        return relaxed
    guess = greedy(cmdp, relaxed.probabilities if relaxed else np.zeros(len(cmdp.actions)))
    best, proven = Solution(cmdp, guess), True
    if not relaxed or relaxed.randomised:
        found, proven = _search(cmdp, discounts, time.monotonic() + time_limit)
        best = max(filter(None, [found, best]), key=lambda each: (each.feasible, each.objective))
    cost = max(0.0, relaxed.objective - best.objective) if relaxed and best.feasible else None
    notes = []
    if not best.feasible:
        outcome = "exists" if proven else f"was found in {time_limit:g} s, though one may exist"
        notes.append(f"No deterministic policy that meets the constraints {outcome}.")
        notes += ["A randomised policy meets them."] * bool(relaxed)
    elif not proven:
        notes.append(f"The search stopped at {time_limit:g} s: a better deterministic policy may exist.")
    if cost is not None and cmdp.objective:
        notes.append(f"Determinism costs {'' if proven else 'at most '}{cost:.6g} of {cmdp.used[0]}.")
    details = {"proven": proven, "determinism_cost": cost}
    return Solution(cmdp, best.probabilities, details=details, notes=notes)


def _search(cmdp: CMDP, discounts: set[float], deadline: float) -> tuple[Solution | None, bool]:
    """One binary for each pair, shared by one occupancy measure for each discount."""
    unit = cmdp.normalised()
    programs = {discount: OccupancyProgram(unit, discount) for discount in discounts}
    layout = next(iter(programs.values()))
    chosen = cp.Variable(len(layout.pairs), boolean=True)
    values = {name: programs[cmdp.discount_of(name)].values[name] for name in cmdp.used}
    constraints = [layout.owners @ chosen == 1, *(limit.excess(values) <= 0 for limit in unit.limits)]
    for discount, program in programs.items():
        constraints += [program.flow, program.x <= chosen / (1 - discount)]
    while (remaining := deadline - time.monotonic()) > 0:
        options = {"time_limit": remaining, "mip_rel_gap": 1e-9, "mip_abs_gap": 1e-9, "presolve": "on"}
        problem = maximise(unit, values, constraints, mip_feasibility_tolerance=1e-9, **options)
        if problem.status in cp.settings.INF_OR_UNB:
            return None, True
        report: Any = problem.status and problem.solver_stats.extra_stats
        if not (report and report.primal_solution_status):
            break
        scores = np.zeros(len(cmdp.actions))
        scores[layout.pairs] = chosen.value
        solution = Solution(cmdp, greedy(cmdp, scores))
        if solution.feasible:
            return solution, problem.status == cp.OPTIMAL
        # Occupancy leaked through a binary that was only nearly 0. Rule that policy out.
        constraints.append(solution.probabilities[layout.pairs] @ chosen <= layout.owners.shape[0] - 1)
    return None, False
