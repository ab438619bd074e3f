"""Progress bars, on standard error."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from safe_control.config import Config
from safe_control.runs import Row


def bars(show: bool) -> Progress:
    """A task's `note` field stands after its bar."""
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(20),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[note]}", markup=False),
        console=Console(stderr=True),
        disable=not show,
        redirect_stdout=False,
        refresh_per_second=2,
    )


@contextmanager
def counting(description: str, total: int, show: bool) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances one bar."""
    with bars(show) as display:
        yield partial(display.advance, display.add_task(description, total=total, note=""))


@contextmanager
def training_bars(configs: Mapping[str, Config], show: bool) -> Iterator[Callable[[int, Row], None]]:
    """Yield the `progress` function of training, which moves a bar for each named run."""
    with bars(show) as display:
        tasks = [display.add_task(name, False, config.steps, note="") for name, config in configs.items()]

        def update(index: int, row: Row) -> None:
            rates = {"success": row.get("success_rate"), "violations": row.get("violation_rate")}
            note = "  ".join(f"{name} {rate:4.0%}" for name, rate in rates.items() if rate is not None)
            done = min(row["steps"] or 0, display.tasks[index].total or 0)
            display.start_task(tasks[index])
            display.update(tasks[index], completed=done, note=note or display.tasks[index].fields["note"])

        yield update
