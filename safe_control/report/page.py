"""Write one self-contained page, and beside it each figure and table as a file."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import jinja2
from plotly.offline import get_plotlyjs

from safe_control.files import write_atomically
from safe_control.report.charts import Chart
from safe_control.report.interactive import to_plotly
from safe_control.report.paper import to_svg
from safe_control.report.tables import Table, cell_text

MEDIA_TYPES = {".svg": "image/svg+xml", ".csv": "text/csv"}
TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("safe_control.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


@dataclass(frozen=True)
class Section:
    """A part of the page. `stages` are episodes to animate, as `report.stages` makes them."""

    title: str
    text: str = ""
    charts: Sequence[Chart] = ()
    tables: Sequence[Table] = ()
    stages: Sequence[dict[str, Any]] = ()
    joint_figure: str = ""  # the name of a further file, with all the charts side by side


def write_page(folder: Path, title: str, verdict: Sequence[str], sections: Sequence[Section]) -> Path:
    """Write `report.html` and `figures/` in `folder`. The verdict is a headline, then plain sentences."""
    sections = [replace(each, tables=[table for table in each.tables if table.rows]) for each in sections]
    sections = [section for section in sections if section.charts or section.tables or section.stages]
    files: dict[str, str] = {}
    for section in sections:
        files |= {f"{chart.name}.svg": to_svg(chart) for chart in section.charts}
        tables = [*section.tables, *(chart.table() for chart in section.charts)]
        files |= {f"{table.name}.csv": table.csv() for table in tables}
        if section.joint_figure:
            files[f"{section.joint_figure}.svg"] = to_svg(*section.charts)
        if section.stages:
            files["trajectories.svg"] = TEMPLATES.get_template("trajectories.svg").render(
                stages=section.stages
            )
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        write_atomically(folder / "figures" / name, text.encode())
    page = TEMPLATES.get_template("report.html").render(
        title=title,
        verdict=verdict,
        sections=sections,
        downloads={name: _data_address(name, text) for name, text in files.items()},
        plotly=get_plotlyjs(),
        to_plotly=to_plotly,
        cell_text=cell_text,
    )
    write_atomically(folder / "report.html", page.encode())
    return folder / "report.html"


def _data_address(name: str, text: str) -> str:
    return f"data:{MEDIA_TYPES[Path(name).suffix]};base64,{base64.b64encode(text.encode()).decode()}"
