"""Tables for the terminal, the page and spreadsheets, and how numbers read in them."""

import csv
import io
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import rich.box
import rich.table
from rich.console import Console, ConsoleOptions
from rich.text import Text

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@dataclass(frozen=True)
class Table:
    """`name` is the stem of the table's CSV file. A cell is text, a number, or None when not measured."""

    name: str
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    caption: str = ""

    @classmethod
    def of(cls, name: str, title: str, records: Sequence[Mapping[str, Any]], caption: str = "") -> "Table":
        """A table with a column for each key that some record has a value for."""
        keys = dict.fromkeys(key for record in records for key, value in record.items() if value is not None)
        return cls(name, title, list(keys), [[row.get(key) for key in keys] for row in records], caption)

    def csv(self) -> str:
        text = io.StringIO()
        rows = [self.columns, *self.rows]
        csv.writer(text).writerows([[_not_a_formula(cell) for cell in row] for row in rows])
        return text.getvalue()

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[rich.table.Table]:
        cells = [[cell_text(cell) for cell in row] for row in self.rows]
        width = sum(3 + max(map(len, column)) for column in zip(*cells, strict=True))
        gap = " " if width < options.max_width else "\n"  # where space is short, bounds go under their value
        title = Text(self.title, "bold")
        table = rich.table.Table(
            title=title, title_justify="left", box=rich.box.SIMPLE_HEAD, padding=(0, 1, 0, 0), pad_edge=False
        )
        for index, column in enumerate(self.columns):
            table.add_column(Text(column), overflow="fold", no_wrap=index == 0)
        for row in cells:
            table.add_row(*(Text(cell.replace(" [", f"{gap}[")) for cell in row))
        yield table


def cell_text(cell: Any) -> str:
    if isinstance(cell, float):
        return number(cell)
    return "" if cell is None else f"{cell:,}" if type(cell) is int else str(cell)


def number(value: float) -> str:
    """Three significant digits, or a whole number from 100 up."""
    if abs(value) >= 100:
        return f"{value:,.0f}"
    return (
        np.format_float_positional(value + 0.0, 3, fractional=False, trim="-")
        if abs(value) >= 1e-4
        else f"{value + 0.0:.2g}"
    )


def percent(value: float) -> str:
    """A rate as a percentage. Only exactly 0 and 1 read as 0% and 100%."""
    if 0.999 < value < 1:
        return f"{100 * value:.{math.ceil(-math.log10(100 * (1 - value)))}f}%"
    return f"{number(100 * value)}%"


def with_bounds(interval: Sequence[float] | None, rate: bool = False) -> str | None:
    """An interval (mean, low, high) as "mean [low, high]"."""
    if interval is None:
        return None
    mean, low, high = map(percent if rate else number, interval)
    return f"{mean} [{low}, {high}]"


def _not_a_formula(cell: Any) -> Any:
    """Quote text that a spreadsheet would run."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell
