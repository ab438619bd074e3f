"""The description of a chart, from which its interactive plot, its SVG and its CSV are all made."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from safe_control.report.tables import Table

# Okabe and Ito's colours, which colour-blind readers can tell apart.
MODE_COLOURS = {
    "unconstrained": "#d55e00",
    "lagrangian": "#0072b2",
    "filtered": "#009e73",
    "combined": "#cc79a7",
}
OTHER_COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#555555"]
GRID_COLOUR, LEVEL_COLOUR = "#e6e8eb", "#5b6470"

Numbers = Sequence[float] | np.ndarray


def colour(label: str, labels: Sequence[str]) -> str:
    """A mode's own colour, or else the next that no mode among `labels` has."""
    if label in MODE_COLOURS:
        return MODE_COLOURS[label]
    taken = {MODE_COLOURS.get(name) for name in labels}
    free = [tint for tint in OTHER_COLOURS if tint not in taken]
    return free[[name for name in labels if name not in MODE_COLOURS].index(label) % len(free)]


@dataclass(frozen=True)
class Series:
    """Points of one label. A line shows `low` and `high` as a band, and separate points as error bars.

    Series that share a label share a colour and a legend entry. A `faint` one stays in the background.
    """

    label: str
    x: Numbers
    y: Numbers
    low: Numbers | None = None
    high: Numbers | None = None
    x_low: Numbers | None = None
    x_high: Numbers | None = None
    line: bool = True
    markers: bool = False
    faint: bool = False

    def band(self) -> np.ndarray | None:
        """The band's lower and upper edges, of shape (2, n)."""
        has_band = self.line and self.low is not None and self.high is not None
        return np.array([self.low, self.high], dtype=float) if has_band else None

    def error_bars(self) -> dict[str, np.ndarray]:
        """For each axis that has bars, their lengths below and above the points, of shape (2, n)."""
        bounds = {"x": (self.x, self.x_low, self.x_high), "y": (self.y, self.low, self.high)}
        return {
            axis: np.abs(np.array([low, high]) - centre)
            for axis, (centre, low, high) in bounds.items()
            if low is not None and high is not None and (axis == "x" or not self.line)
        }


class Style(NamedTuple):
    """How a series looks. `number` is its label's place in the legend, and picks the marker."""

    colour: str
    number: int
    in_legend: bool
    opacity: float
    width: float
    marker_size: float


@dataclass(frozen=True)
class Chart:
    """`name` is the stem of the chart's files. `levels` are labelled horizontal lines, such as budgets."""

    name: str
    title: str
    xlabel: str
    ylabel: str
    series: Sequence[Series]
    caption: str = ""
    levels: dict[str, float] = field(default_factory=dict)
    percent: bool = False
    y_includes: Sequence[float] = ()  # keeps the axis from magnifying a trifle

    def styled(self) -> Iterator[tuple[Series, Style]]:
        last = {series.label: series for series in self.series}
        labels = list(last)
        for series in self.series:
            size = (4 if series.faint else 8) if not series.line else (5 if series.markers else 0)
            opacity, width = (0.45, 1.0) if series.faint else (1.0, 1.8 if series.line else 1.2)
            tint, number = colour(series.label, labels), labels.index(series.label)
            yield series, Style(tint, number, last[series.label] is series, opacity, width, size)

    def table(self) -> Table:
        keys = ["x", "y", "low", "high", "x_low", "x_high"]
        rows = [
            [series.label, number]
            + [None if (values := getattr(series, key)) is None else float(values[i]) for key in keys]
            for number, series in enumerate(self.series)
            for i in range(len(series.x))
        ]
        return Table(self.name, self.title, ["label", "series", self.xlabel, self.ylabel, *keys[2:]], rows)
