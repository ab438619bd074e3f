"""`compare`: train each mode with each seed, evaluate all on the same episodes, and report."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from safe_control import training
from safe_control.config import Config, load_config
from safe_control.files import PathLike, claim_folder, read_data, write_atomically, write_json
from safe_control.progress import counting, training_bars
from safe_control.runs import Run

if TYPE_CHECKING:
    from safe_control.report.tables import Table

FORMAT = 1


@dataclass(frozen=True)
class Comparison:
    """`rows` are those of results.csv, and `table` has a line for each mode."""

    folder: Path
    rows: list[dict[str, Any]]
    verdict: list[str]
    table: "Table"

    @property
    def report(self) -> Path:
        return self.folder / "report.html"


def compare(
    config: PathLike | Mapping[str, Any] | Config,
    out: PathLike | None = None,
    *,
    overrides: Iterable[str] = (),
    resume: bool = False,
    address: str | None = None,
    progress: bool = False,
) -> Comparison:
    """Write a folder for each run, results.csv and report.html. `resume` repeats no finished work."""
    config = load_config(config, overrides)
    for mode in config.modes:
        training.check(config.changed(mode=mode, seed=config.seeds[-1]))
    folder, config = open_study("comparison.json", config, {}, out, resume)
    configs = config.runs()
    names = [f"{each.mode}-{each.seed}" for each in configs]
    with training_bars(dict(zip(names, configs, strict=True)), progress) as show:
        folders = [folder / name for name in names]
        runs = training.train_many(configs, folders, resume=resume, address=address, progress=show)
    return _conclude(folder, runs, config.episodes, address, progress)


def open_study(
    file: str, config: Config, extra: Mapping[str, Any], out: PathLike | None, resume: bool
) -> tuple[Path, Config]:
    """Claim a folder of many runs and store their settings in `file`, or reopen one that matches.

    Return the folder, and the config with the defaults that the folder began with.
    """
    if resume and out is None:
        raise ValueError("--resume needs the folder of the interrupted job: give --out")
    if resume and out and Path(out, file).exists():
        stored = read_data(Path(out, file))
        before = load_config(stored["config"])
        config = config.with_defaults_of(before)
        changed = [key for key, value in config if key != "resources" and value != getattr(before, key)]
        if changed := changed + [key for key, value in extra.items() if value != stored.get(key)]:
            raise ValueError(f"cannot resume {out}: it was started with another {', '.join(changed)}")
        return Path(out), config
    folder = claim_folder(out, config.task)
    write_json(folder / file, {"format": FORMAT, "config": config.model_dump(mode="json"), **extra})
    return folder, config


def _conclude(
    folder: Path, runs: Sequence[Run], episodes: int, address: str | None, progress: bool
) -> Comparison:
    # These are slow to import, and an invalid config must be refused at once.
    from safe_control.evaluation.results import Method, evaluate_runs, group_runs
    from safe_control.report.building import write_comparison
    from safe_control.report.outcomes import modes_table
    from safe_control.report.tables import Table
    from safe_control.report.verdict import verdict

    results = {}
    with counting("evaluating", len(runs), progress) as advance:
        for result in evaluate_runs(runs, episodes, address):
            result.save()
            results[result.run] = result
            advance(1)
    methods = [
        Method(label, [results[run] for run in members]) for label, members in group_runs(runs).items()
    ]
    rows = [results[run].row() for run in runs]
    columns = list(dict.fromkeys(key for row in rows for key in row))
    table = Table("results", "", columns, [[row.get(key) for key in columns] for row in rows])
    write_atomically(folder / "results.csv", table.csv())
    write_comparison(folder, methods)
    return Comparison(folder, rows, verdict(methods), modes_table(methods))
