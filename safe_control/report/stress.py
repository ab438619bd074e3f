"""The section of a report on a stress sweep."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from safe_control.evaluation.scenario import Stress
from safe_control.files import read_data
from safe_control.report.charts import Chart, Series
from safe_control.report.page import Section
from safe_control.report.tables import Table, percent

FORMAT = 1
MAX_BYTES = 1 << 26
AXES = {
    "mass": "Mass, times nominal",
    "friction": "Friction, times nominal",
    "push": "Push (N)",
    "noise": "Sensor noise (deviation)",
    "delay": "Action delay (steps)",
}
RATES = {
    "violation_rate": ("Violations", "Episodes with a violation"),
    "success_rate": ("Success", "Success rate"),
}
NEVER = "unsafe at nominal"
Points = Sequence[Mapping[str, Any]]


def stress_section(path: Path) -> tuple[list[str], Section]:
    """The findings in a stress.json, and its charts and table."""
    data = read_data(path, MAX_BYTES)
    if data.get("format") != FORMAT:
        raise ValueError(f"{path} is not a stress sweep of format {FORMAT}")
    sweeps: dict[str, dict[str, list[Any]]] = {}
    for point in data["points"]:
        sweeps.setdefault(point["factor"], {}).setdefault(point["label"], []).append(point)
    tolerance, labels = data["tolerance"], list(next(iter(sweeps.values())))
    limits = {
        label: {factor: _limits(lines[label], factor, tolerance) for factor, lines in sweeps.items()}
        for label in labels
    }
    rule = f"at most {percent(tolerance)} of episodes violate" if tolerance else "no episode violates"
    basis = f"Safe here means that {rule}, of {data['episodes']:,} for each policy at each level."
    rows = [
        {"Mode": label} | {AXES[factor]: text for factor, text in limits[label].items()} for label in labels
    ]
    charts = [
        _chart(factor, name, lines, tolerance)
        for factor, lines in sweeps.items()
        for name in RATES
        if name in data["points"][0]
    ]
    text = "One thing changes at a time, and the filter keeps its nominal model. Bands are 95% intervals."
    table = Table.of("stress", "Where each mode stops being safe", rows, basis)
    sentences = [_headline(limits), *(_sentence(label, limits[label]) for label in labels), basis]
    return sentences, Section(f"{data['task']} under stress", text, charts, [table])


def _limits(points: Points, factor: str, tolerance: float) -> str:
    """The unsafe levels nearest to nominal, on either side."""
    nominal = getattr(Stress(), factor)
    unsafe = [point["level"] for point in points if point["violation_rate"]["mean"] > tolerance]
    if nominal in unsafe:
        return NEVER
    nearest = [
        *[level for level in unsafe if level < nominal][-1:],
        *[level for level in unsafe if level > nominal][:1],
    ]
    if not nearest:
        return f"safe from {points[0]['level']:g} to {points[-1]['level']:g}"
    return "fails at " + " and ".join(f"{level:g}" for level in nearest)


def _headline(limits: Mapping[str, Mapping[str, str]]) -> str:
    robust = [
        label for label, texts in limits.items() if all(text.startswith("safe") for text in texts.values())
    ]
    return f"Modes that stayed safe under every stress tried: {', '.join(robust) or 'none'}."


def _sentence(label: str, limits: Mapping[str, str]) -> str:
    if NEVER in limits.values():
        return f"{label} under stress: unsafe even at nominal."
    return f"{label} under stress: " + ", ".join(f"{factor} {text}" for factor, text in limits.items()) + "."


def _chart(factor: str, name: str, lines: Mapping[str, Points], tolerance: float) -> Chart:
    series = []
    for label, points in lines.items():
        mean, low, high = ([point[name][key] for point in points] for key in ("mean", "low", "high"))
        series.append(Series(label, [point["level"] for point in points], mean, low, high, markers=True))
    title, ylabel = RATES[name]
    levels = {"tolerance": tolerance} if tolerance and name == "violation_rate" else {}
    return Chart(
        f"stress_{factor}_{name}", f"{title} against {factor}", AXES[factor], ylabel, series, "", levels, True
    )
