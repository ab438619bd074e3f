from pathlib import Path
from typing import Annotated

import typer

from safe_control.cli.common import Address, Json, Out, Overrides, Resume, console, emit_json, quiet_stdout


def train(
    file: Annotated[Path, typer.Argument(help="The experiment, in YAML.")],
    overrides: Overrides = None,
    out: Out = None,
    resume: Resume = False,
    address: Address = None,
    json: Json = False,
) -> None:
    """Train one policy, and say whether it meets each budget."""
    from safe_control import training
    from safe_control.config import load_config
    from safe_control.progress import training_bars

    config = load_config(file, overrides or ())
    with quiet_stdout(), training_bars({config.mode: config}, not json) as show:
        run = training.train(config, out, resume=resume, address=address, progress=show)
    summary = run.summary()
    if json:
        emit_json(summary | {"folder": run.folder})
    else:
        console.print(*summary["verdict"], f"Run: {run.folder}", sep="\n", soft_wrap=True)
