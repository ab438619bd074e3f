"""The study: every mode on every task, and beside them agents with no energy budget.

python benchmarks/study.py [--out runs/study] [NAME ...]

It goes on from where it was stopped, and prints the tables of docs/study.md.
"""

import argparse
from pathlib import Path

import numpy as np

from safe_control import compare

CONFIGS = Path(__file__).parents[1] / "configs"
NAMES = ("point_reach_study", "cartpole_swing_up", "car_reach", "quadrotor_reach", "arm_reach")
NO_BUDGET = ["modes=[unconstrained]", "constraints.energy.at_most=1e9"]
COLUMNS = {
    "Success (%)": ("success_rate", 100, 0),
    "Energy (J)": ("energy", 1, 1),
    "Cost": ("cost", 1, 2),
    "Episodes with a violation (%)": ("violation_rate", 100, 0),
    "The same, filter removed": ("unfiltered_violation_rate", 100, 0),
}


def spread(rows, key, scale, digits):
    """The mean over the seeds, and their range."""
    if rows[0][key] is None:
        return ""
    values = scale * np.array([row[key] for row in rows])
    mean, low, high = (f"{value:.{digits}f}" for value in (values.mean(), values.min(), values.max()))
    return mean if low == high else f"{mean} ({low} to {high})"


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", default=NAMES)
    parser.add_argument("--out", type=Path, default=Path("runs/study"))
    options = parser.parse_args()
    print("| Task | Mode", *COLUMNS, "Violating physics steps in training | Energy saved |", sep=" | ")
    print("| --- " * (len(COLUMNS) + 4) + "|")
    for name in options.names:
        config = CONFIGS / f"{name}.yaml"
        rows = compare(config, options.out / name, resume=True).rows
        free = compare(config, options.out / f"{name}_no_budget", overrides=NO_BUDGET, resume=True).rows
        groups = {"no budget": free}
        for row in rows:
            groups.setdefault(row["mode"], []).append(row)
        for mode, group in groups.items():
            saved = 1 - np.mean([row["energy"] for row in group]) / np.mean([row["energy"] for row in free])
            print(
                f"| {rows[0]['task'] if group is free else ''} | {mode}",
                *(spread(group, *column) for column in COLUMNS.values()),
                f"{np.mean([row['train_violating_steps'] for row in group]):,.0f}",
                "|" if group is free else f"{saved:.0%} |",
                sep=" | ",
                flush=True,
            )


if __name__ == "__main__":
    main()
