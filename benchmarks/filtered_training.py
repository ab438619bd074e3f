"""What a penalty on corrections and the combined mode do to an agent, with its filter and without.

python benchmarks/filtered_training.py [CONFIG] [key=value ...]
"""

import sys
import tempfile

from safe_control import evaluate, train

VARIANTS = (
    "mode=filtered filter.correction_penalty=0",
    "mode=filtered filter.correction_penalty=0.1",
    "mode=filtered filter.correction_penalty=1",
    "mode=combined filter.correction_penalty=0.1 filter.certified_starts=true",
)

if __name__ == "__main__":
    config, *overrides = sys.argv[1:] or ["configs/point_reach.yaml"]
    for variant in VARIANTS:
        with tempfile.TemporaryDirectory() as folder:
            run = train(config, folder, overrides=[*overrides, *variant.split()])
            print(
                f"{variant}: the filter acts in {run.metrics()[-1]['intervention_rate']:.1%} of the last steps"
            )
            for label, guard in (("with", None), ("without", False)):
                result = evaluate(folder, episodes=300, filter=guard, workers=1)
                means = ", ".join(
                    f"{key} {result[key]['mean']:.3f}" for key in ("success_rate", "violation_rate", "energy")
                )
                print(f"  {label} the filter: {means}", flush=True)
