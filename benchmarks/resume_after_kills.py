"""Kill a comparison at random moments, resume it, and check that no finished run is repeated.

python benchmarks/resume_after_kills.py [KILLS]
"""

import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from safe_control.runs import Run

CONFIG = Path(__file__).parents[1] / "configs" / "point_reach.yaml"
SMALL = ("steps=10240", "seeds=[0, 1]", "episodes=20", "resources.checkpoint_seconds=0")


def stamps(folder: Path, pattern: str) -> dict[Path, int]:
    return {path: path.stat().st_mtime_ns for path in folder.glob(pattern)}


def finished(folder: Path) -> dict[Path, int]:
    runs = [path.parent for path in folder.glob("*/summary.json")]
    return {path: stamp for run in runs for path, stamp in stamps(run, "[!.]*.safetensors").items()}


if __name__ == "__main__":
    rng, done = random.Random(0), {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        command = [
            sys.executable,
            "-m",
            "safe_control",
            "compare",
            CONFIG,
            *SMALL,
            "--out",
            name,
            "--resume",
            "--json",
        ]
        for _ in range(int(sys.argv[1]) if sys.argv[1:] else 3):
            before = stamps(folder, "*/checkpoint.safetensors")
            with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
                while process.poll() is None and stamps(folder, "*/checkpoint.safetensors") == before:
                    time.sleep(0.1)
                time.sleep(rng.uniform(0, 6))
                process.kill()
            done = finished(folder) | done
            print(f"killed with {len(list(folder.glob('*/summary.json')))} of 6 runs finished", flush=True)
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        assert done.items() <= finished(folder).items(), "a finished run was trained again"
        for path in folder.glob("*/summary.json"):
            assert [row["steps"] for row in Run.open(path.parent).metrics()] == list(range(1024, 10241, 1024))
        assert (folder / "report.html").exists()
        print("resumed to the end: no finished run was repeated, and no iteration is missing or doubled")
