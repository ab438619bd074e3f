"""One evaluation's summary as tables."""

from collections.abc import Mapping
from typing import Any

from safe_control.report.tables import Table, number, with_bounds


def summary_tables(summary: Mapping[str, Any]) -> list[Table]:
    """The tables that have rows."""
    names = ("return", "success_rate", "violation_rate", "energy_per_success")
    means = [
        {"Figure": name, "Mean": _bounded(summary[name], name.endswith("_rate"))}
        for name in names
        if summary[name]
    ]
    means += [
        {
            "Figure": f"costs.{name}",
            "Mean": _bounded(found),
            "Worst tenth (CVaR)": _bounded(summary["cvar"][name]),
        }
        for name, found in summary["costs"].items()
    ]
    budgets = [{"Budget": name, **budget_cells(budget)} for name, budget in summary["budgets"].items()]
    tables = [
        Table.of("means", f"{summary['episodes']:,} episodes, with 95% intervals", means),
        Table.of("violations", "Violations", violation_rows(summary)),
        Table.of("filter", "Filter", [filter_cells(summary["filter"])] if summary["filter"] else []),
        Table.of("budgets", "Budgets", budgets),
    ]
    return [table for table in tables if table.rows]


def violation_rows(summary: Mapping[str, Any]) -> list[dict[str, Any]]:
    unit = summary["time_unit"]
    return [
        {
            "Constraint": name,
            "Episodes": _bounded(found["rate"], rate=True),
            "Worst depth": found["worst_depth"],
            f"Longest ({unit})": found["duration"] and found["duration"]["max"],
            f"Earliest ({unit})": found["time_to_first"] and found["time_to_first"]["min"],
        }
        for name, found in summary["violations"].items()
    ]


def filter_cells(activity: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "Actions changed": _bounded(activity["intervention_rate"], rate=True),
        "Relaxed steps": activity["relaxed"],
        "Fallback steps": activity["fallback"],
        **{f"Latency {key} (us)": (activity["latency_us"] or {}).get(key) for key in ("p50", "p99")},
    }


def budget_cells(budget: Mapping[str, Any]) -> dict[str, Any]:
    outcomes = {True: "met", None: "too close to tell", False: f"MISSED by {number(budget['excess'])}"}
    return {
        "Limit": f"{budget['sense'].replace('_', ' ')} {budget['limit']:g}",
        "Measured": _bounded(budget),
        "Outcome": outcomes[budget["met"]],
    }


def _bounded(found: Mapping[str, float], rate: bool = False) -> str | None:
    return with_bounds([found[key] for key in ("mean", "low", "high")], rate)
