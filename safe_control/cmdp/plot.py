"""The page that plots a gradient method's iterates."""

from pathlib import Path

import numpy as np

from safe_control.cmdp.solution import Solution
from safe_control.report.charts import Chart, Series
from safe_control.report.page import Section, write_page

MOST_POINTS = 5000


def write_iterates(solution: Solution, folder: Path) -> Path:
    """One chart for each value, with its limits, and one for each multiplier."""
    sections = []
    for kind, curves in (solution.iterates or {}).items():
        charts = []
        for number, (name, curve) in enumerate(curves.items(), start=1):
            steps = np.unique(np.linspace(0, len(curve) - 1, MOST_POINTS).round().astype(int))
            limits = [limit for limit in solution.cmdp.limits if kind == "values" and limit.reward == name]
            levels = {str(limit): limit.threshold for limit in limits}
            series = [Series(name, steps + 1, curve[steps])]
            # A reward's name is the user's text, so it stays out of file names.
            charts.append(Chart(f"{kind}-{number}", name, "iteration", kind[:-1], series, levels=levels))
        sections.append(Section(kind.capitalize(), charts=charts))
    headline = f"The policy {'meets' if solution.feasible else 'does not meet'} its constraints."
    return write_page(folder, "Primal-dual iterates", [headline, *solution.notes], sections)
