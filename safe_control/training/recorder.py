"""The caller's side of a run: it owns the folder, and stores what the training process sends."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from safe_control.config import Config
from safe_control.files import PathLike, discard_partial_files
from safe_control.policy import Policy
from safe_control.runs import Row, Run
from safe_control.tasks import Task

FREE_TO_CHANGE = {"resources", "modes", "seeds", "episodes"}  # between a run and its resumption


class Job(NamedTuple):
    """All that a process on any machine needs to train."""

    config: Config
    task: Task
    checkpoint: dict[str, Any] | None
    warm_start: dict[str, Any] | None


class Update(NamedTuple):
    """What training sends back: a row each iteration, a snapshot now and then, and at last the verdict."""

    row: Row | None = None
    snapshot: tuple[Policy, dict[str, Any]] | None = None
    verdict: dict[str, Any] | None = None


class Recorder:
    def __init__(
        self,
        config: Config,
        folder: PathLike | None,
        resume: bool,
        start_from: Run | None,
        progress: Callable[[Row], None] | None,
    ):
        self.task, self._progress = Task.of(config), progress
        self._warm_start = start_from.checkpoint() if start_from else None
        if start_from and not self._warm_start:
            raise ValueError(f"cannot start from {start_from.folder}: it has no checkpoint")
        self.run = _reopen(folder, config) if resume else Run.create(folder, config)
        self.config = config.with_defaults_of(self.run.config)
        self._lock = FileLock(self.run.folder / ".lock", timeout=0)
        try:
            self._lock.acquire()
        except Timeout:
            raise OSError(f"another process is training in {self.run.folder}") from None
        discard_partial_files(self.run.folder)
        self._rows = self.run.metrics()
        if progress and self.run.finished:
            progress(self._rows[-1])

    def job(self) -> Job:
        """Go back to the last checkpoint."""
        checkpoint = self.run.checkpoint()
        del self._rows[checkpoint["iteration"] if checkpoint else 0 :]
        return Job(self.config, self.task, checkpoint, self._warm_start)

    def record(self, update: Update) -> None:
        if update.row:
            self._rows.append(update.row)
            for key, value in update.row.items():
                if value is not None:
                    self._board.add_scalar(key.replace(".", "/", 1), value, update.row["steps"])
        if update.snapshot:
            self.run.save(self._rows, *update.snapshot)
        if update.verdict:
            self.run.finish(self._totals() | update.verdict)
            self.close()
        if update.row and self._progress:
            self._progress(update.row)

    def _totals(self) -> dict[str, Any]:
        violating = [row["violating_steps"] for row in self._rows]
        return self.config.model_dump(include={"task", "mode", "seed", "algorithm"}) | {
            "train_steps": self._rows[-1]["steps"],
            "train_violating_steps": None if None in violating else int(sum(filter(None, violating))),
            "seconds": self._rows[-1]["seconds"],
        }

    @cached_property
    def _board(self) -> Any:
        from tensorboardX import SummaryWriter

        # TensorBoard drops what an interrupted run logged from this step on.
        return SummaryWriter(
            str(self.run.folder / "tensorboard"), purge_step=self._rows[-1]["steps"], flush_secs=5
        )

    def close(self) -> None:
        if board := vars(self).pop("_board", None):
            board.close()
        self._lock.release()


def _reopen(folder: PathLike | None, config: Config) -> Run:
    if folder is None:
        raise ValueError("to resume, name the run's folder with --out")
    if not Path(folder, "run.json").exists():
        discard_partial_files(folder)
        return Run.create(folder, config)
    run = Run.open(folder)
    before, now = (
        each.model_dump(exclude=FREE_TO_CHANGE) for each in (run.config, config.with_defaults_of(run.config))
    )
    if changed := [key for key in now if now[key] != before[key]]:
        raise ValueError(
            f"cannot resume {folder}: it was started with other settings for {', '.join(changed)}"
        )
    return run
