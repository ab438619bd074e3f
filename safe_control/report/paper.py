"""Draw charts as SVG, for a paper or a README."""

import io
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from safe_control.report.charts import GRID_COLOUR, LEVEL_COLOUR, Chart

MARKERS = "osD^"
STYLE: Any = {
    "font.size": 10,
    "axes.titlesize": 11,
    "text.parse_math": False,
    "svg.hashsalt": "safe-control",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
}


@matplotlib.rc_context(STYLE)
def to_svg(*charts: Chart) -> str:
    """Several charts stand side by side, above the first one's legend."""
    figure = Figure(figsize=(6.4, 4.0) if len(charts) == 1 else (4.0 * len(charts), 3.6))
    figure.subplots_adjust(bottom=0.25, wspace=0.36)
    panels = figure.subplots(1, len(charts), squeeze=False)[0]
    legend, *_ = [_draw(axes, chart) for axes, chart in zip(panels, charts, strict=True)]
    figure.legend(
        legend.values(), legend, loc="upper center", bbox_to_anchor=(0.5, 0.12), ncols=4, frameon=False
    )
    text = io.StringIO()
    figure.savefig(text, format="svg", bbox_inches="tight", metadata={"Date": None, "Creator": None})
    return text.getvalue()


def _draw(axes: Axes, chart: Chart) -> dict[str, Any]:
    """Return the legend's entries."""
    legend = {}
    for series, style in chart.styled():
        if (band := series.band()) is not None:
            axes.fill_between(series.x, *band, color=style.colour, alpha=0.15, linewidth=0)
        bars = series.error_bars()
        legend[series.label] = axes.errorbar(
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
    for value in chart.y_includes:
        axes.update_datalim([(0, value)], updatex=False)
    if chart.percent:
        axes.yaxis.set_major_formatter(lambda value, _: f"{100 * value:.4g}%")
    for axis in (axes.xaxis, axes.yaxis):
        if axis.get_data_interval()[1] >= 10_000:
            axis.set_major_formatter(EngFormatter(sep=""))
    axes.set(xlabel=chart.xlabel, ylabel=chart.ylabel)
    axes.set_title(chart.title, loc="left", fontweight="bold")
    axes.grid(color=GRID_COLOUR)
    return legend
