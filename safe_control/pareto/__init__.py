"""`frontier`: the whole trade-off between success and energy, or between a finite problem's rewards."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from safe_control.config import Config, load_config
from safe_control.files import PathLike, read_data, write_json
from safe_control.pareto.sweep import SETTINGS, Sweep

if TYPE_CHECKING:
    from safe_control.report.tables import Table

FORMAT = 1
DEFAULT_SUCCESS = 0.95


@dataclass(frozen=True)
class Frontier:
    """`result` is what frontier.json holds, and `verdict` says it in sentences."""

    folder: Path
    result: dict[str, Any]
    verdict: list[str]
    tables: Sequence["Table"]

    @property
    def report(self) -> Path:
        return self.folder / "report.html"


def frontier(
    source: Any,
    out: PathLike | None = None,
    *,
    success: float | None = None,
    floors: Sequence[float] = (),
    budgets: Sequence[float] = (),
    conditioned: bool = False,
    maximize: Sequence[str] = (),
    minimize: Sequence[str] = (),
    overrides: Iterable[str] = (),
    resume: bool = False,
    address: str | None = None,
    progress: bool = False,
) -> Frontier:
    """Trace a frontier, save the cheapest policy or mixture that reaches `success`, and write the report.

    For an experiment, each mode is trained at several success `floors` or energy `budgets`, in one run for
    each or in one `conditioned` run. The folder of such a sweep answers for another `success` without
    training. For a finite CMDP, the frontier is exact, over the rewards to `maximize` and `minimize`.
    """
    changes = list(overrides)
    chosen = {"floors": floors, "budgets": budgets, "conditioned": conditioned, "an override": changes}
    senses = {"maximize": maximize, "minimize": minimize}
    if isinstance(source, str | Path) and Path(source, SETTINGS).exists():
        _refuse(chosen | senses | {"out": out}, "a stored sweep")
        stored = read_data(Path(source, SETTINGS))
        experiment, sweep, out, resume = stored["experiment"], Sweep.parse(stored["sweep"]), source, True
    elif (experiment := _experiment(source)) is not None:
        _refuse(senses, "an experiment")
        sweep = Sweep.parse({"floors": floors, "budgets": budgets, "conditioned": conditioned})
    else:
        from safe_control.pareto.finite import trace_finite

        _refuse(chosen | {"resume": resume, "address": address}, "a finite problem")
        return _conclude(*trace_finite(source, out, maximize, minimize, success))

    config, floor = load_config(experiment, changes), DEFAULT_SUCCESS if success is None else success
    if not 0 < floor <= 1:
        raise ValueError(f"success must be a rate above 0 and at most 1, such as 0.95, not {floor}")
    folder, runs = sweep.train(config, out, resume, address, progress)
    from safe_control.pareto.measured import trace_runs

    return _conclude(folder, trace_runs(folder, sweep, runs, floor, address, progress))


def _experiment(source: Any) -> Mapping[str, Any] | Config | None:
    """The experiment in `source`, or None if it is a finite problem."""
    from safe_control.cmdp.file import read_source

    content = source if isinstance(source, Config) else read_source(source)
    is_experiment = isinstance(content, Mapping) and not {"transitions", "initial"} & content.keys()
    return content if is_experiment or isinstance(content, Config) else None


def _refuse(settings: Mapping[str, Any], kind: str) -> None:
    for name, value in settings.items():
        if value:
            raise ValueError(f"{name} does not apply to {kind}")


def _conclude(folder: Path, result: dict[str, Any]) -> Frontier:
    from safe_control.pareto.page import frontier_section
    from safe_control.report.page import write_page

    result = {"format": FORMAT} | result
    write_json(folder / "frontier.json", result)
    verdict, section = frontier_section(folder / "frontier.json")
    write_page(folder, section.title, verdict, [section])
    return Frontier(folder, result, verdict, section.tables)
