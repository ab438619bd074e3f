"""Draw a chart as a Plotly figure. Plotly reads tags in text, so every label is escaped."""

import html
from functools import partial
from typing import Any

import numpy as np

from safe_control.report.charts import GRID_COLOUR, LEVEL_COLOUR, Chart, Numbers

MARKERS = ["circle", "square", "diamond", "triangle-up"]
escape = partial(html.escape, quote=False)


def to_plotly(chart: Chart) -> dict[str, Any]:
    """The figure's data and layout, as JSON for plotly.js."""
    traces: list[dict[str, Any]] = []
    for series, style in chart.styled():
        label = escape(series.label)
        if (band := series.band()) is not None:
            outline = {"x": _listed([*series.x, *series.x[::-1]]), "y": _listed([*band[0], *band[1, ::-1]])}
            fill = {"fill": "toself", "fillcolor": style.colour, "opacity": 0.15, "mode": "none"}
            traces.append(outline | fill | {"legendgroup": label, "showlegend": False, "hoverinfo": "skip"})
        trace = {
            "x": _listed(series.x),
            "y": _listed(series.y),
            "name": label,
            "legendgroup": label,
            "showlegend": style.in_legend,
            "opacity": style.opacity,
            "mode": "+".join(["lines"] * series.line + ["markers"] * bool(style.marker_size)),
            "line": {"color": style.colour, "width": 1.2 * style.width},
            "marker": {"symbol": MARKERS[style.number % len(MARKERS)], "size": 1.4 * style.marker_size},
        }
        for axis, (below, above) in series.error_bars().items():
            look = {"color": style.colour, "thickness": style.width, "width": 0}
            trace[f"error_{axis}"] = {"array": _listed(above), "arrayminus": _listed(below)} | look
        traces.append(trace)
    levels = [
        {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": level, "y1": level, "name": escape(label)}
        | {"line": {"color": LEVEL_COLOUR, "dash": "dash", "width": 1}, "showlegend": True}
        for label, level in chart.levels.items()
    ]
    layout = {
        "xaxis": _axis(chart.xlabel),
        "yaxis": _axis(chart.ylabel)
        | {"autorangeoptions": {"include": list(chart.y_includes)}}
        | ({"tickformat": ".1~%"} if chart.percent else {}),
        "shapes": levels,
        "showlegend": True,
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        "margin": {"l": 10, "r": 10, "t": 10, "b": 10},
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": "#22272e"},
    }
    return {"data": traces, "layout": layout}


def _axis(title: str) -> dict[str, Any]:
    lines = {"gridcolor": GRID_COLOUR, "zeroline": False, "showline": True, "linecolor": LEVEL_COLOUR}
    return {"title": {"text": escape(title), "standoff": 8}, "automargin": True} | lines


def _listed(values: Numbers) -> list[float]:
    return np.asarray(values, dtype=float).tolist()
