"""Charts of training, from the runs' metrics."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from safe_control.evaluation.results import Method
from safe_control.report.charts import Chart, Series
from safe_control.runs import Row

MOST_POINTS = 100


class Curves:
    """Each line is a mode's mean over its seeds, and its band their range."""

    def __init__(self, methods: Sequence[Method]):
        self._budgets = methods[0].results[0].run.config.stated()
        self._metrics = {method.label: [each.run.metrics() for each in method.results] for method in methods}

    def violations(self) -> list[Chart]:
        title, ylabel = "Violations during training", "Violating physics steps so far"
        return self._chart("training_violations", "violating_steps", title, ylabel)

    def learning(self) -> list[Chart]:
        return [
            *self._chart("success", "success_rate", "Success", "Success rate"),
            *self._chart("return", "return", "Return", "Return"),
            *self._chart("energy", "energy", "Energy", "Energy an episode (J)"),
            *self._chart("violation_rate", "violation_rate", "Violations", "Episodes with a violation"),
            *self._chart("intervention", "intervention_rate", "Filter interventions", "Actions changed"),
        ]

    def multipliers(self) -> list[Chart]:
        charts = []
        for number, (name, budget) in enumerate(self._budgets.items(), 1):
            levels = {f"limit {budget.limit:g}": budget.limit}
            charts += self._chart(
                f"budget_{number}", f"constraints.{name}", f"Budget: {name}", name, levels=levels
            )
            charts += self._chart(
                f"multiplier_{number}", f"multipliers.{name}", f"Multiplier: {name}", "Multiplier"
            )
        return charts

    def _chart(self, name: str, key: str, title: str, ylabel: str, **options: Any) -> list[Chart]:
        """No chart if no run has the metric."""
        series = [line for label, runs in self._metrics.items() if (line := _line(label, runs, key))]
        is_rate = key.endswith("_rate") and "." not in key
        return (
            [Chart(name, title, "Training steps", ylabel, series, percent=is_rate, **options)]
            if series
            else []
        )


def _line(label: str, runs: Sequence[Sequence[Row]], key: str) -> Series | None:
    known = [[(row["steps"], row[key]) for row in rows if row.get(key) is not None] for rows in runs]
    if not all(known):
        return None
    points = [np.array(pairs, dtype=float).T for pairs in known]
    steps, cumulative = points[0][0], key == "violating_steps"
    values = np.array([np.interp(steps, x, y.cumsum() if cumulative else y) for x, y in points])
    # Long runs are thinned: totals are read at each window's end, and the rest are averaged over it.
    windows = np.array_split(np.arange(len(steps)), min(MOST_POINTS, len(steps)))
    thinned = np.array([values[:, each[-1:] if cumulative else each].mean(axis=1) for each in windows])
    ends = steps[[window[-1] for window in windows]]
    return Series(
        label, ends, thinned.mean(axis=1), thinned.min(axis=1), thinned.max(axis=1), markers=len(ends) < 5
    )
