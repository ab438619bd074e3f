from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

import safe_control
from safe_control.cli.common import Json, console, emit_json, quiet_stdout


def replay(
    file: Annotated[Path, typer.Argument(help="A counterexample that search saved.")],
    gif: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the animation.")] = None,
    json: Json = False,
) -> None:
    """Play a counterexample again. Exit with 1 if it still violates."""
    with quiet_stdout():
        result = safe_control.replay(file, gif=gif)
    if json:
        emit_json(result)
    else:
        stored = "exactly as stored" if result["exact"] else f"not as stored ({result['stored_margin']:.3g})"
        console.print(describe(result), f"That is {stored}.")
    if result["violated"]:
        raise typer.Exit(1)


def describe(found: Mapping[str, Any]) -> str:
    return f"The margin of {found['constraint']} falls to {found['margin']:.3g} at step {found['step']}."
