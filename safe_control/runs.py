"""The folder that one training run leaves.

run.json                the format's version, the resolved config and the libraries' versions
metrics.jsonl           one row for each iteration
policy.safetensors      the latest policy
checkpoint.safetensors  all that training needs to go on
summary.json            written last: the run is finished exactly when it exists
tensorboard/
"""

import json
import platform
from dataclasses import dataclass
from functools import cached_property
from importlib import metadata
from pathlib import Path
from typing import Any, Self

from safe_control.config import Config
from safe_control.files import PathLike, claim_folder, read_data, write_atomically, write_json
from safe_control.policy import Policy
from safe_control.tensors import read_tensors, write_tensors

FORMAT = 1
LIBRARIES = ("safe-control", "ray", "torch", "gymnasium", "numpy", "pybullet", "cvxpy")
Row = dict[str, float | None]


@dataclass(frozen=True)
class Run:
    """A run's folder. Reading it needs neither torch nor Ray."""

    folder: Path

    @classmethod
    def open(cls, folder: PathLike) -> Self:
        run = cls(Path(folder))
        if not (run.folder / "run.json").is_file():
            raise FileNotFoundError(f"{folder} is not a run: it has no run.json")
        return run

    @classmethod
    def create(cls, folder: PathLike | None, config: Config) -> Self:
        versions = {name: metadata.version(name) for name in LIBRARIES}
        run = cls(claim_folder(folder, f"{config.task}-{config.mode}"))
        description = {
            "format": FORMAT,
            "config": config.model_dump(mode="json"),
            "versions": versions | {"python": platform.python_version()},
        }
        write_json(run.folder / "run.json", description)
        return run

    @cached_property
    def config(self) -> Config:
        description = read_data(self.folder / "run.json")
        if not isinstance(description, dict) or description.get("format") != FORMAT:
            raise ValueError(f"{self.folder} is not a run of format {FORMAT}")
        return Config.parse(description.get("config"))

    @property
    def finished(self) -> bool:
        return (self.folder / "summary.json").exists()

    def summary(self) -> dict[str, Any]:
        """Totals of training, and for each constraint whether the last policy meets it."""
        if not self.finished:
            raise ValueError(f"{self.folder} is not finished: continue it with --resume")
        return read_data(self.folder / "summary.json")

    def metrics(self) -> list[Row]:
        """One row for each iteration. A mean over episodes is None where no episode ended."""
        path = self.folder / "metrics.jsonl"
        try:
            return [json.loads(line) for line in path.read_bytes().splitlines()] if path.exists() else []
        except json.JSONDecodeError as error:
            raise ValueError(f"{path} is damaged or cut short: {error}") from None

    def policy(self, threshold: float | None = None) -> Policy:
        """The latest policy; a threshold-conditioned one at `threshold`, by default the config's limit."""
        policy = Policy.load(self.folder / "policy.safetensors")
        if threshold is None and policy.threshold_range:
            threshold = next(each.limit for each in self.config.enforced().values() if each.conditioned)
        return policy if threshold is None else policy.at(threshold)

    def checkpoint(self) -> dict[str, Any] | None:
        path = self.folder / "checkpoint.safetensors"
        return read_tensors(path, "checkpoint") if path.exists() else None

    def save(self, rows: list[Row], policy: Policy, checkpoint: dict[str, Any]) -> None:
        """Store progress. The checkpoint goes last, so the other files are never behind it."""
        write_atomically(self.folder / "metrics.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
        policy.save(self.folder / "policy.safetensors")
        write_tensors(self.folder / "checkpoint.safetensors", "checkpoint", checkpoint)

    def finish(self, summary: dict[str, Any]) -> None:
        write_json(self.folder / "summary.json", summary)
