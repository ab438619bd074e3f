"""Draw a chart as SVG, for a paper or a README."""

import io
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from safe_control.report.charts import GRID_COLOUR, LEVEL_COLOUR, Chart

MARKERS = "osD^"
STYLE: Any = {
    "font.size": 10,
    "text.parse_math": False,
    "svg.hashsalt": "safe-control",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
}


@matplotlib.rc_context(STYLE)
def to_svg(chart: Chart) -> str:
    figure = Figure(figsize=(6.4, 4.0))
    figure.subplots_adjust(left=0.12, right=0.97, top=0.91, bottom=0.24)
    axes = figure.subplots()
    legend = {}
    for series, style in chart.styled():
        if (band := series.band()) is not None:
            axes.fill_between(series.x, *band, color=style.colour, alpha=0.15, linewidth=0)
        bars = series.error_bars()
        legend[": ".join(filter(None, [series.label, chart.notes.get(series.label)]))] = axes.errorbar(
            series.x,
            series.y,
            xerr=bars.get("x"),
            yerr=bars.get("y"),
            color=style.colour,
            alpha=style.opacity,
            linestyle="-" if series.line else "none",
            linewidth=style.width,
            marker=MARKERS[style.number % len(MARKERS)],
            markersize=style.marker_size,
        ).lines[0]
    for label, level in chart.levels.items():
        legend[label] = axes.axhline(level, color=LEVEL_COLOUR, linestyle="--", linewidth=1)
    if chart.percent:
        axes.yaxis.set_major_formatter(lambda value, _: f"{100 * value:.4g}%")
    for axis in (axes.xaxis, axes.yaxis):
        if axis.get_data_interval()[1] >= 10_000:
            axis.set_major_formatter(EngFormatter(sep=""))
    axes.set(xlabel=chart.xlabel, ylabel=chart.ylabel)
    axes.set_title(chart.title, loc="left", fontweight="bold")
    axes.grid(color=GRID_COLOUR)
    columns = 2 if chart.notes else 4
    figure.legend(
        legend.values(), legend, loc="upper center", bbox_to_anchor=(0.53, 0.12), ncols=columns, frameon=False
    )
    text = io.StringIO()
    figure.savefig(text, format="svg", bbox_inches="tight", metadata={"Date": None, "Creator": None})
    return text.getvalue()
