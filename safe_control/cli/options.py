"""Options that say which agent runs where."""

from typing import Annotated, Any

import typer

POLICY_HELP = "A run, mixture, export, RLlib checkpoint, SB3 .zip, .onnx file, module:function or 'random'."
PAIR = "KEY=VALUE"

PolicyArgument = Annotated[str | None, typer.Argument(metavar="[POLICY]", help=POLICY_HELP)]
PolicyOption = Annotated[str | None, typer.Option("--policy", help="The same as POLICY.")]
Task = Annotated[str | None, typer.Option(help="A shipped task or a Gymnasium id. Default: the run's own.")]
TaskOptions = Annotated[list[str] | None, typer.Option("--task-option", metavar=PAIR, help="For gym.make.")]
Filter = Annotated[
    bool | None, typer.Option("--filter/--no-filter", help="Use the task's own filter. Default: as trained.")
]
FilterOptions = Annotated[
    list[str] | None,
    typer.Option(
        "--filter-option", metavar=PAIR, help="Such as kind=predictive or push=1. Implies --filter."
    ),
]
Stress = Annotated[
    list[str] | None, typer.Option(metavar=PAIR, help="Set mass, friction, push, noise or delay.")
]
EpisodeCount = Annotated[int, typer.Option(help="How many episodes to run.")]
Seed = Annotated[int, typer.Option(help="Each seed gives another set of episodes.")]
Deterministic = Annotated[
    bool, typer.Option("--deterministic", help="Take the likeliest action instead of sampling.")
]
Threshold = Annotated[float | None, typer.Option(help="The limit to give a threshold-conditioned policy.")]
Workers = Annotated[
    int | None, typer.Option(help="Processes to use. Default: all cores, if the job is long.")
]


def one_policy(argument: str | None, option: str | None) -> str | None:
    if argument and option:
        raise ValueError(f"give one policy, not both {argument} and --policy {option}")
    return argument or option


def pairs(texts: list[str] | None) -> dict[str, Any]:
    """Read KEY=VALUE options, each value as YAML."""
    from safe_control.files import parse_yaml

    values = {}
    for text in texts or ():
        key, equals, value = text.partition("=")
        if not equals:
            raise ValueError(f"expected {PAIR}, not {text!r}")
        values[key.strip()] = parse_yaml(value)
    return values


def placement(
    use: bool | None, filter_options: list[str] | None, task_options: list[str] | None
) -> dict[str, Any]:
    """The `filter` and `task_options` arguments of a command's function."""
    return {"filter": filter_choice(use, filter_options), "task_options": pairs(task_options)}


def filter_choice(use: bool | None, options: list[str] | None) -> Any:
    if use is False and options:
        raise ValueError("--no-filter and --filter-option contradict each other")
    return pairs(options) or use
