"""`safe-control frontier`."""

from typing import Annotated

import typer

import safe_control
from safe_control.cli.common import Address, Json, Out, Overrides, Resume, console, emit_json, quiet_stdout


def frontier(
    source: Annotated[str, typer.Argument(help="An experiment, a finite problem, or a sweep's folder.")],
    overrides: Overrides = None,
    success: Annotated[
        float | None, typer.Option(help="Save the cheapest policy with this success rate. Default: 0.95.")
    ] = None,
    floor: Annotated[list[float] | None, typer.Option(help="A success floor to sweep; repeat it.")] = None,
    budget: Annotated[list[float] | None, typer.Option(help="An energy budget to sweep instead.")] = None,
    conditioned: Annotated[
        bool, typer.Option("--conditioned", help="Train one threshold-conditioned policy for each mode.")
    ] = False,
    maximize: Annotated[list[str] | None, typer.Option(help="A finite problem's reward to raise.")] = None,
    minimize: Annotated[list[str] | None, typer.Option(help="A finite problem's reward to lower.")] = None,
    out: Out = None,
    resume: Resume = False,
    address: Address = None,
    json: Json = False,
) -> None:
    """Trace success against energy for each mode, or a finite problem's exact trade-off."""
    with quiet_stdout():
        traced = safe_control.frontier(
            source,
            out,
            success=success,
            floors=floor or (),
            budgets=budget or (),
            conditioned=conditioned,
            maximize=maximize or (),
            minimize=minimize or (),
            overrides=overrides or (),
            resume=resume,
            address=address,
            progress=not json,
        )
    if json:
        emit_json(
            {"folder": traced.folder, "report": traced.report, "verdict": traced.verdict} | traced.result
        )
    else:
        console.print(*traced.tables)
        console.print(*traced.verdict, "", f"Report: {traced.report}", sep="\n", soft_wrap=True)
