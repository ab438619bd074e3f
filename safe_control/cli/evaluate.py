from pathlib import Path
from typing import Annotated

import typer

import safe_control
from safe_control.cli import options
from safe_control.cli.common import Address, Json, console, emit_json, quiet_stdout

Require = Annotated[
    list[str] | None,
    typer.Option(
        metavar="CLAIM", help="Such as 'violation_rate<0.01'. Exit with 1 unless the bound shows it."
    ),
]


def evaluate(
    source: options.PolicyArgument = None,
    policy: options.PolicyOption = None,
    task: options.Task = None,
    filter: options.Filter = None,
    episodes: options.EpisodeCount = 200,
    require: Require = None,
    seed: options.Seed = 0,
    deterministic: options.Deterministic = False,
    threshold: options.Threshold = None,
    task_options: options.TaskOptions = None,
    filter_options: options.FilterOptions = None,
    stress: options.Stress = None,
    envs: Annotated[int | None, typer.Option(help="Copies of your env that may share a process.")] = None,
    workers: options.Workers = None,
    address: Address = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save the summary and each episode.")
    ] = None,
    json: Json = False,
) -> None:
    """Measure any agent's success, energy and safety, with 95% intervals."""
    if (chosen := options.one_policy(source, policy)) is None:
        raise ValueError("give a policy: a run's folder, or --task TASK --policy random")
    with quiet_stdout():
        summary = safe_control.evaluate(
            chosen,
            task,
            episodes=episodes,
            seed=seed,
            deterministic=deterministic,
            threshold=threshold,
            stress=options.pairs(stress),
            require=require or (),
            envs=envs,
            workers=workers,
            address=address,
            out=out,
            progress=not json,
            **options.placement(filter, filter_options, task_options),
        )
    if json:
        emit_json(summary)
    else:
        from safe_control.report.summaries import summary_tables

        console.print(
            *summary_tables(summary), *(each["message"] for each in summary["requirements"]), sep="\n"
        )
    if not all(each["met"] for each in summary["requirements"]):
        raise typer.Exit(1)
