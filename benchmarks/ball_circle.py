"""Return, cost and time on a bullet-safety-gym task at cost limit 10, beside FSRL's PPO-Lagrangian.

    pip install --no-deps bullet-safety-gym
    python benchmarks/ball_circle.py [--fsrl PYTHON] [--seeds 0 1 2] [steps=150000 algorithm=sac ...]

PYTHON is an interpreter that has FSRL: see ball_circle_peer.py. FSRL gets three times our time.
Both run on one core, and are timed by its clock. Our time includes the closing check of the budget;
neither includes imports.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

from safe_control import evaluate
from safe_control.training import session, train  # noqa: F401

CONFIG = {
    "task": "bullet_safety_gym:SafetyBallCircle-v0",
    "steps": 150_000,
    "constraints": {"cost": {"at_most": 10}},
}


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--fsrl")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("overrides", nargs="*")
    options = parser.parse_args()
    for seed in options.seeds:
        with tempfile.TemporaryDirectory() as folder:
            start = time.process_time()
            run = train(CONFIG | {"seed": seed}, folder, overrides=options.overrides)
            seconds = time.process_time() - start
            result = evaluate(folder, episodes=100, workers=1)
            shown = ", ".join(
                "{} {mean:.1f} ({low:.1f} to {high:.1f})".format(name, **values)
                for name, values in (("return", result["return"]), ("cost", result["costs"]["cost"]))
            )
            print(
                f"{run.config.algorithm} seed {seed}: {run.config.steps} steps, {seconds:.0f} s, {shown}",
                flush=True,
            )
        if options.fsrl:
            peer = Path(__file__).with_name("ball_circle_peer.py")
            name = run.config.task.partition(":")[2]
            subprocess.run([options.fsrl, peer, name, str(seed), str(3 * seconds)], check=True)


if __name__ == "__main__":
    main()
