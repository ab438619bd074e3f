"""The finite solvers: their agreement with an independent optimum, and their time and memory on large grids.

python benchmarks/cmdp.py agreement [--problems 200]
python benchmarks/cmdp.py grid [--side 100] [--scrambled] [--whole]
"""

import resource
import sys
import time
from pathlib import Path

import cvxpy as cp
import numpy as np
import typer

from safe_control.cmdp import CMDP, from_arrays, solve
from safe_control.cmdp.examples import grid_transitions
from safe_control.cmdp.program import OccupancyProgram

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from random_cmdps import dual_optimum, random_arrays

app = typer.Typer()


@app.command()
def agreement(problems: int = 200, first_seed: int = 1000) -> None:
    """Each method with its defaults, on random CMDPs of 2 to 29 states and 1 to 3 constraints."""
    cases = [random_arrays(seed) for seed in range(first_seed, first_seed + problems)]
    optima = np.array([dual_optimum(arrays)[0] for arrays in cases])
    for method in ("lp", "appropo", "gradient"):
        start = time.process_time()
        solutions = [solve(from_arrays(**arrays), method) for arrays in cases]
        errors = np.abs([solution.objective for solution in solutions] / optima - 1)
        print(
            f"{method}: worst relative error {errors.max():.1e}, "
            f"{sum(solution.feasible for solution in solutions)} of {problems} feasible, "
            f"{(time.process_time() - start) / problems:.2f} s each"
        )


def grid_problem(side: int, scrambled: bool = False) -> CMDP:
    """A slippery grid with random rewards and 3 active constraints. Scrambled, its moves lead anywhere."""
    rng, count, moves = np.random.default_rng(0), side * side, grid_transitions(side, 0.1)
    rewards = {name: rng.random((count, 4)) for name in ("gain", "a", "b", "c")}
    if scrambled:
        moves.indices[:] = rng.integers(count, size=moves.nnz)
        moves.has_canonical_format = moves.has_sorted_indices = False
        moves.sum_duplicates()
    task = {"maximize": "gain", "constraints": {name: {"at_most": 35.0} for name in "abc"}}
    return from_arrays(moves, rewards, np.full(count, 1 / count), 0.99, **task)


def solve_whole(cmdp: CMDP) -> float:
    program = OccupancyProgram(cmdp, cmdp.discount)
    limits = [limit.excess(program.values) <= 0 for limit in cmdp.limits]
    return cp.Problem(cp.Maximize(program.values["gain"]), [program.flow, *limits]).solve(cp.CLARABEL)


@app.command()
def grid(side: int = 100, scrambled: bool = False, whole: bool = False) -> None:
    """--whole adds Clarabel on the whole LP."""
    start, count = time.process_time(), side * side
    cmdp = grid_problem(side, scrambled)
    built = time.process_time()
    solution = solve(cmdp)
    solved = time.process_time()
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"{count:,} states: built in {built - start:.2f} s, solved in {solved - built:.1f} s, {megabytes:.0f} MB"
    )
    print(f"{megabytes:.0f} MB, randomises in {len(solution.randomised)} states, {solution.values}")
    if whole:
        gain = solve_whole(cmdp)
        seconds = time.process_time() - solved
        print(f"Clarabel: gain {gain} in {seconds:.1f} s, {seconds / (solved - built):.1f} times as long")


if __name__ == "__main__":
    app()
