from typing import Annotated

import typer

import safe_control
from safe_control.cli import options
from safe_control.cli.common import Address, Json, Out, console, emit_json, quiet_stdout

Sweeps = Annotated[
    list[str] | None,
    typer.Option(
        metavar="FACTOR=A,B,...", help="Levels of mass, friction, push, noise or delay. Default: all."
    ),
]


def stress(
    policies: Annotated[
        list[str], typer.Argument(help="A comparison's folder, or policies as for evaluate.")
    ],
    sweep: Sweeps = None,
    episodes: Annotated[int, typer.Option(help="Episodes for each policy at each level.")] = 100,
    tolerance: Annotated[
        float, typer.Option(help="The share of violating episodes that counts as safe.")
    ] = 0.0,
    task: options.Task = None,
    filter: options.Filter = None,
    seed: options.Seed = 0,
    deterministic: options.Deterministic = False,
    task_options: options.TaskOptions = None,
    filter_options: options.FilterOptions = None,
    workers: options.Workers = None,
    address: Address = None,
    out: Out = None,
    json: Json = False,
) -> None:
    """Sweep mass, friction, pushes, noise and delay, and plot where safety ends."""
    levels = {}
    for text in sweep or ():
        factor, _, values = text.partition("=")
        try:
            levels[factor.strip()] = [float(value) for value in values.split(",")]
        except ValueError:
            raise ValueError(f"a sweep reads like mass=0.5,1.5,2, not {text!r}") from None
    with quiet_stdout():
        result = safe_control.stress(
            policies,
            task,
            levels=levels,
            episodes=episodes,
            tolerance=tolerance,
            seed=seed,
            deterministic=deterministic,
            workers=workers,
            address=address,
            out=out,
            progress=not json,
            **options.placement(filter, filter_options, task_options),
        )
    if json:
        emit_json(result)
    else:
        console.print(*result["verdict"], f"Report: {result['report']}", sep="\n", soft_wrap=True)
