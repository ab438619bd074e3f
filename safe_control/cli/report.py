from pathlib import Path
from typing import Annotated

import typer

import safe_control
from safe_control.cli.common import Json, Out, announce, quiet_stdout


def report(
    folders: Annotated[list[Path], typer.Argument(help="Runs, comparisons, stress sweeps or frontiers.")],
    out: Out = None,
    json: Json = False,
) -> None:
    """Build a report from stored results."""
    with quiet_stdout():
        page = safe_control.report(folders, out)
    announce("report", page, json)
