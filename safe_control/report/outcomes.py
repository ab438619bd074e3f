"""The tables and the main chart of a comparison: how the trained policies did on held-out episodes."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from safe_control.evaluation.results import Method, Result
from safe_control.evaluation.statistics import Interval
from safe_control.report.charts import Chart, Series
from safe_control.report.summaries import budget_cells, filter_cells, violation_rows
from safe_control.report.tables import Table, number, with_bounds

RATE_RANGES = {"success_rate": (0.9, 1.006), "violation_rate": (-0.006, 0.1)}
TITLES = {
    "success_rate": "Success rate",
    "energy": "Energy an episode (J)",
    "energy_per_success": "Energy a success (J)",
    "success_per_joule": "Success per joule",
    "return": "Return",
    "violation_rate": "Episodes with a violation",
    "unfiltered.success_rate": "Success without the filter",
    "unfiltered.violation_rate": "Violating episodes without the filter",
}


def trade_offs(methods: Sequence[Method]) -> list[Chart]:
    """Success and violations against energy, or against what stands in where the env gives none."""
    x = next((name for name in ("energy", "cost") if methods[0].interval(name)), "length")
    gain = "success_rate" if methods[0].interval("success_rate") else "return"
    caption = "Small marks are runs. A large mark is a mode's mean, with its 95% intervals."
    return [
        Chart(
            f"{name}_vs_{x}",
            f"{name.capitalize()} against {x}",
            TITLES.get(x, f"Episode {x}"),
            TITLES[y],
            [series for method in methods for series in _points(method, x, y)],
            caption,
            percent=y in RATE_RANGES,
            y_includes=RATE_RANGES.get(y, ()),
        )
        for name, y in ((gain.removesuffix("_rate"), gain), ("violations", "violation_rate"))
        if methods[0].interval(y)
    ]


def _points(method: Method, x: str, y: str) -> list[Series]:
    """The runs' means, and the method's mean with its intervals."""
    sources: list[Result | Method] = [*method.results, method]
    xs, ys = (np.array([each.interval(name) for each in sources]).T for name in (x, y))
    return [
        Series(method.label, xs[0, :-1], ys[0, :-1], line=False, faint=True),
        Series(
            method.label, xs[0, -1:], ys[0, -1:], ys[1, -1:], ys[2, -1:], xs[1, -1:], xs[2, -1:], line=False
        ),
    ]


def _cells(source: Result | Method, *names: str) -> dict[str, str | None]:
    return {TITLES[name]: with_bounds(source.interval(name), name.endswith("_rate")) for name in names}


def modes_table(methods: Sequence[Method]) -> Table:
    rows = []
    for method in methods:
        first = "success_rate" if method.interval("success_rate") else "return"
        steps, count = method.training_total("train_violating_steps"), len(method.results)
        outcomes = [result.within_budget for result in method.results]
        words = {True: "met", None: "too close to tell", False: "MISSED"}
        budgets = ", ".join(f"{outcomes.count(key)} {word}" for key, word in words.items() if key in outcomes)
        rows.append(
            {"Mode": method.label}
            | _cells(method, first, "energy", "violation_rate")
            | {"Violating steps in training": None if steps is None else f"{steps / count:,.0f}"}
            | {"Runs and their budgets": budgets if method.results[0].summary["budgets"] else None}
        )
    return Table.of("modes", "Modes", rows, "Means over the training seeds, with 95% intervals.")


def differences_table(methods: Sequence[Method]) -> Table:
    rows = []
    for first, second in itertools.combinations(methods, 2):
        row = {"Difference": f"{second.label} - {first.label}"}
        for name in ("success_per_joule", "success_rate", "energy", "violation_rate", "return"):
            if gap := second.minus(first, name):
                row[TITLES[name]] = _difference(gap, 100 if name.endswith("_rate") else 1)
        rows.append(row)
    caption = "On paired episodes, with the training seed as the unit. Rates differ in percentage points."
    return Table.of("differences", "Differences between modes", rows, caption)


def _difference(gap: Interval, scale: float) -> str:
    mean, low, high = (number(scale * value) for value in gap)
    bounds = f" [{low}, {high}]" if math.isfinite(gap.low) else ""
    return f"{f'{mean}, clear' if gap.excludes_zero else 'no clear difference'}{bounds}"


def budgets_table(methods: Sequence[Method]) -> Table:
    rows = [
        {"Run": result.name, "Budget": name, **budget_cells(budget)}
        | {"Has a multiplier": "yes" if name in result.run.config.enforced() else "no"}
        for method in methods
        for result in method.results
        for name, budget in result.summary["budgets"].items()
    ]
    caption = (
        "A budget is met when the whole 95% interval keeps the limit, and missed when the mean breaks it."
    )
    return Table.of("budgets", "Budgets on held-out episodes", rows, caption)


def violations_table(methods: Sequence[Method]) -> Table:
    rows = [
        {"Run": result.name} | row
        for method in methods
        for result in method.results
        for row in violation_rows(result.summary)
        if result.summary["violations"][row["Constraint"]]["rate"]["mean"]
    ]
    caption = "Only constraints that a run broke. Depth is in the constraint's own unit."
    return Table.of("violations", "Violations on held-out episodes", rows, caption)


def filter_table(methods: Sequence[Method]) -> Table:
    rows = [
        {"Run": result.name}
        | filter_cells(activity)
        | _cells(result, "unfiltered.success_rate", "unfiltered.violation_rate")
        for method in methods
        for result in method.results
        if (activity := result.summary["filter"])
    ]
    return Table.of("filter", "The filter, and the same policies without it", rows)


def runs_table(methods: Sequence[Method]) -> Table:
    rows = [
        {"Run": result.name}
        | _cells(result, "success_rate", "energy", "energy_per_success", "violation_rate", "return")
        | {"Violating steps in training": result.run.summary().get("train_violating_steps")}
        | {"Training (s)": result.run.summary().get("seconds")}
        for method in methods
        for result in method.results
    ]
    return Table.of("runs", "Runs", rows, "With 95% intervals over the episodes.")
