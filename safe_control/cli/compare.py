from pathlib import Path
from typing import Annotated

import typer

import safe_control
from safe_control.cli.common import Address, Json, Out, Overrides, Resume, console, emit_json, quiet_stdout


def compare(
    file: Annotated[Path, typer.Argument(help="The experiment, in YAML.")],
    overrides: Overrides = None,
    out: Out = None,
    resume: Resume = False,
    address: Address = None,
    json: Json = False,
) -> None:
    """Train each mode with several seeds, evaluate all alike, and write a report."""
    with quiet_stdout():
        result = safe_control.compare(
            file, out, overrides=overrides or (), resume=resume, address=address, progress=not json
        )
    if json:
        emit_json(
            {
                "folder": result.folder,
                "report": result.report,
                "verdict": result.verdict,
                "results": result.rows,
            }
        )
    else:
        console.print("", result.table, *result.verdict, "", sep="\n")
        console.print(f"Report: {result.report}", soft_wrap=True)
