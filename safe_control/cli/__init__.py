"""The `safe-control` command. Each subcommand imports its machinery only when it runs."""

import sys
from pathlib import Path

import typer

from safe_control.cli import compare, evaluate, export, frontier, replay, report, search, solve, stress, train

app = typer.Typer(
    help="Train, compare, evaluate and export safe policies for robot simulations.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in (compare, train, evaluate, stress, search, replay, frontier, solve, report, export):
    app.command()(getattr(module, module.__name__.rpartition(".")[2]))


def main() -> None:
    """Run a command. Bad input ends it with one line and exit status 2."""
    sys.path.append(str(Path.cwd()))  # where a user's my_module:MyTask-v0 usually lies
    try:
        app(prog_name="safe-control")
    except (ValueError, OSError, ModuleNotFoundError) as error:
        print("error:", *str(error).split(), file=sys.stderr)
        sys.exit(2)
