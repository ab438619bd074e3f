"""Each feature through each interface, at a usual size and at ten times that, beside a peer or baseline.

python benchmarks/speed.py [NAME ...]

Each feature runs in a process of its own. Memory is that process's peak after each size, before any baseline.
The peers that need environments of their own are in barrier.py and ball_circle.py.
"""

import argparse
import contextlib
import multiprocessing
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from speed_cases import CASES, CLEAN_UP

BUDGET = 1.5  # s for each measurement, unless one call takes longer


def seconds(call):
    """The median of as many calls as fit the budget, after one that warms up unless it is the only one."""
    times, end = [], time.perf_counter() + BUDGET
    while not times or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:] or times)


def measure(name):
    from threadpoolctl import threadpool_limits

    warnings.simplefilter("ignore")
    make, size, *_ = CASES[name]
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), threadpool_limits(1), CLEAN_UP:
        times, peaks, baselines = [], [], []
        for count in (size, 10 * size):
            call, baseline = make(count)
            if count == size:
                call()  # imports and compilation
            times.append(seconds(call))
            peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
            baselines.append(baseline)
        return times, peaks, [seconds(each()) for each in baselines if each]


def duration(value):
    unit, scale = next(each for each in (("s", 1), ("ms", 1e-3), ("µs", 0.0)) if value >= each[1])
    return f"{value / (scale or 1e-6):.3g} {unit}"


def start_ups():
    command = [sys.executable, "-m", "safe_control"]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "bad.yaml").write_text("task: PointReach\nsteps: many\n")
        for name, arguments in {
            "`import safe_filters, safe_envs`": [sys.executable, "-c", "import safe_filters, safe_envs"],
            "`from safe_filters import BarrierFilter`": [
                sys.executable,
                "-c",
                "from safe_filters import BarrierFilter",
            ],
            "`import cvxpy` alone": [sys.executable, "-c", "import cvxpy"],
            "`safe-control --help`": [*command, "--help"],
            "an invalid config": [*command, "train", f"{folder}/bad.yaml"],
        }.items():
            print(
                f"| {name} | {duration(seconds(partial(subprocess.run, arguments, capture_output=True)))} |"
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", help=", ".join([*CASES, "start"]), default=[*CASES, "start"])
    names = parser.parse_args().names
    print(
        "| Feature | Sizes | Time | Growth | Peak memory (MB) | Beside | Its time / ours |\n"
        + "| --- " * 7
        + "|"
    )
    for name in filter(CASES.__contains__, names):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            times, peaks, theirs = process.submit(measure, name).result()
        _, size, unit, baseline = CASES[name]
        cells = (
            f"{size:,} and {10 * size:,} {unit}",
            " and ".join(map(duration, times)),
            f"{times[1] / times[0]:.1f}",
            " and ".join(f"{peak:.0f}" for peak in peaks),
            baseline,
            " and ".join(f"{ratio:.3g}" for ratio in np.divide(theirs, times[: len(theirs)])),
        )
        print(f"| {name}", *cells, sep=" | ", end=" |\n", flush=True)
    if "start" in names:
        start_ups()


if __name__ == "__main__":
    main()
