"""Time `compile_problem` against `problem.solve()` on the same parametrised QPs.

    python benchmarks/compile_problem.py

Each QP is the nearest point to u0 with G u >= h in a box, and G, h and u0 change at every call. The
baselines are cvxpy's default solver and its fastest of three, compiled beforehand and timed without the
setting of Parameter values. The two sides take turns, so that a busy machine slows both.
"""

import time
from collections import defaultdict

import cvxpy as cp
import numpy as np
from rich.console import Console
from rich.table import Table

from safe_filters import compile_problem

SIZES = [(2, 8), (7, 50), (7, 170), (12, 400)]
SOLVERS = [cp.OSQP, cp.CLARABEL, cp.DAQP]  # OSQP is cvxpy's default for a QP
ROUNDS, CASES = 8, 25


def nearest_point(variables, rows):
    u, u0 = cp.Variable(variables, name="u"), cp.Parameter(variables, name="u0")
    G, h = cp.Parameter((rows, variables), name="G"), cp.Parameter(rows, name="h")
    return cp.Problem(cp.Minimize(cp.sum_squares(u - u0)), [G @ u >= h, u >= -1, u <= 1])


def draw(variables, rows, rng):
    """A feasible case whose u0 is almost always cut off."""
    G, inside = rng.normal(size=(rows, variables)), rng.uniform(-0.5, 0.5, variables)
    return {"G": G, "h": G @ inside - rng.uniform(0.1, 2, rows), "u0": rng.uniform(-2, 2, variables)}


def measure(variables, rows):
    """Return the median microseconds of each contender, and the largest disagreement with cvxpy's DAQP."""
    rng = np.random.default_rng(0)
    solve = compile_problem(nearest_point(variables, rows))
    problems = {solver: nearest_point(variables, rows) for solver in SOLVERS}
    seconds, points = defaultdict(list), defaultdict(list)
    for _ in range(ROUNDS):
        cases = [draw(variables, rows, rng) for _ in range(CASES)]
        for case in cases:
            start = time.perf_counter()
            point = solve(**case)["u"]
            seconds["compiled"].append(time.perf_counter() - start)
            points["compiled"].append(point)
        for solver, problem in problems.items():
            for case in cases:
                for parameter in problem.parameters():
                    parameter.value = case[parameter.name()]
                start = time.perf_counter()
                problem.solve(solver=solver)
                seconds[solver].append(time.perf_counter() - start)
                points[solver].append(problem.var_dict["u"].value)
    difference = np.abs(np.subtract(points["compiled"], points[cp.DAQP])).max()
    return {name: 1e6 * np.median(times) for name, times in seconds.items()}, difference


def main():
    table = Table(
        "QP",
        "compiled",
        *SOLVERS,
        "default / ours",
        "fastest / ours",
        "difference",
        title="Median microseconds",
    )
    for variables, rows in SIZES:
        medians, difference = measure(variables, rows)
        baselines = medians[cp.OSQP], min(medians[solver] for solver in SOLVERS)
        ratios = [f"{baseline / medians['compiled']:.0f}" for baseline in baselines]
        times = [f"{median:.1f}" for median in medians.values()]
        table.add_row(f"{variables}x{rows}", *times, *ratios, f"{difference:.0e}")
    Console(width=110).print(table)


if __name__ == "__main__":
    main()
