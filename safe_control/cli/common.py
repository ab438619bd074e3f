"""Options and output that the commands share."""

import ctypes
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console

# Without markup, a user's names print as they are.
console = Console(markup=False, highlight=False, emoji=False)

Json = Annotated[bool, typer.Option("--json", help="Print only JSON on standard output.")]
Out = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Output folder. Default: a new one under runs/.")
]
Overrides = Annotated[
    list[str] | None,
    typer.Argument(metavar="[KEY=VALUE]...", help="Settings that replace the file's, such as steps=50000."),
]
Resume = Annotated[bool, typer.Option("--resume", help="Continue the interrupted job in --out.")]
Address = Annotated[str | None, typer.Option(help="Join the Ray cluster at this address.")]


@contextmanager
def quiet_stdout() -> Iterator[None]:
    """Send what Python, C libraries and child processes print to standard error."""
    sys.stdout.flush()
    original = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        if os.name == "posix":
            ctypes.CDLL(None).fflush(None)  # C buffers its own output, and would write it at exit
        os.dup2(original, 1)
        os.close(original)


def emit_json(result: Any) -> None:
    print(json.dumps(result, indent=2, allow_nan=False, default=str))


def announce(name: str, path: Path, as_json: bool) -> None:
    """Say where a result is."""
    if as_json:
        emit_json({name: path})
    else:
        console.print(f"{name.capitalize()}: {path}", soft_wrap=True)
