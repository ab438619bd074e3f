"""How near each multiplier rule's last policy comes to a known optimum, and how much it swings before.

    python benchmarks/multiplier_rules.py [--rules pid slow] [--seeds 0 1] [--plot rules.png]

Errors are shares of the optimal return and of each budget; a positive budget error breaks the budget.
The two-state problem's budget is 0, so its error is a share of the optimal return.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.special import softmax

from safe_control.multipliers import RULES
from safe_control.runs import Run
from safe_control.tasks import Task
from safe_control.training import train

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from toy_envs import THRUSTERS, TWO_STATE, Thrusters


def thruster_errors(run: Run) -> list[float]:
    earned, heat, wear = Thrusters.expected(run.policy())
    return [earned / Thrusters.OPTIMUM - 1, heat / 3.0 - 1, wear / 5.2 - 1]


def two_state_errors(run: Run) -> list[float]:
    table = softmax(run.policy().outputs(np.eye(2)), axis=1)
    values = Task.of(run.config).make().unwrapped.exact_values(table)
    return [values["gain"] / 0.5 - 1, -values["comfort"] / 0.5]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--rules", nargs="+", default=list(RULES))
    parser.add_argument("--seeds", nargs="+", type=int, default=range(5))
    parser.add_argument("--plot")
    options = parser.parse_args()
    figure = Figure((9, 3), layout="constrained")
    problems = (
        ("two_state", TWO_STATE, "comfort", two_state_errors),
        ("thrusters", THRUSTERS, "wear", thruster_errors),
    )
    for axes, (name, config, constraint, errors) in zip(figure.subplots(1, 2), problems, strict=True):
        axes.set(title=name, xlabel="steps", ylabel=constraint)
        for rule in options.rules:
            for seed in options.seeds:
                with tempfile.TemporaryDirectory() as folder:
                    run = train(config | {"seed": seed, "multipliers": {"rule": rule}}, folder)
                    steps, curve = np.array(
                        [(r["steps"], r[f"constraints.{constraint}"]) for r in run.metrics()]
                    ).T
                    shares = " ".join(f"{error:+7.1%}" for error in errors(run))
                late = curve[len(curve) // 2 :]
                swing = f"second half: {late.min():.2f} to {late.max():.2f}"
                print(f"{name:10}{rule:11}seed {seed}  return, budgets {shares}   {swing}", flush=True)
            axes.plot(steps, curve, label=rule)
        axes.axhline(*config["constraints"][constraint].values(), color="black", linestyle=":")
        axes.legend()
    if options.plot:
        figure.savefig(options.plot, dpi=90)


if __name__ == "__main__":
    main()
