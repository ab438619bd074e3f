import shlex
from typing import Annotated

import typer

import safe_control
from safe_control.cli import options
from safe_control.cli.common import Json, Out, console, emit_json, quiet_stdout
from safe_control.cli.replay import describe


def search(
    policy: options.PolicyArgument = None,
    task: options.Task = None,
    episodes: Annotated[int, typer.Option(help="The most episodes to spend.")] = 1000,
    push: Annotated[float | None, typer.Option(help="The largest push, in N. Default: the filter's.")] = None,
    counterexamples: Annotated[int, typer.Option(help="Stop after this many.")] = 1,
    filter: options.Filter = None,
    seed: options.Seed = 0,
    deterministic: options.Deterministic = False,
    task_options: options.TaskOptions = None,
    filter_options: options.FilterOptions = None,
    stress: options.Stress = None,
    workers: Annotated[int, typer.Option(help="Processes to use.")] = 1,
    out: Out = None,
    json: Json = False,
) -> None:
    """Search for a violation by an agent or, with no POLICY, by any actions. Exit with 1 if one is found."""
    with quiet_stdout():
        result = safe_control.search(
            policy,
            task,
            episodes=episodes,
            push=push,
            counterexamples=counterexamples,
            seed=seed,
            deterministic=deterministic,
            stress=options.pairs(stress),
            workers=workers,
            out=out,
            progress=not json,
            **options.placement(filter, filter_options, task_options),
        )
    found = result["counterexamples"]
    if json:
        emit_json(result)
    else:
        margins = ", ".join(f"{name} {margin:.3g}" for name, margin in result["smallest_margins"].items())
        outcome = f"{len(found)} found" if found else "No violation found"
        lines = [
            f"{describe(each)} Replay it with: safe-control replay {shlex.quote(each['file'])}"
            for each in found
        ]
        console.print(
            f"{outcome} in {result['episodes']:,} episodes. Smallest margins: {margins}.",
            *lines,
            sep="\n",
            soft_wrap=True,
        )
    if found:
        raise typer.Exit(1)
