from typing import Annotated

import typer

import safe_control
from safe_control.cli import options
from safe_control.cli.common import Json, Out, announce, quiet_stdout


def export(
    policy: Annotated[str, typer.Argument(help="The folder of a run or a mixture.")],
    out: Out = None,
    task: options.Task = None,
    filter: options.Filter = None,
    filter_options: options.FilterOptions = None,
    threshold: options.Threshold = None,
    json: Json = False,
) -> None:
    """Write a policy as ONNX, with its filter's settings, to run without Ray or torch."""
    choice = options.filter_choice(filter, filter_options)
    with quiet_stdout():
        folder = safe_control.export(policy, out, task=task, filter=choice, threshold=threshold)
    announce("folder", folder, json)
