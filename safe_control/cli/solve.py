"""`safe-control solve`."""

from pathlib import Path
from typing import Annotated

import typer

from safe_control.cli.common import Json, console, emit_json, quiet_stdout

SHOWN_STATES = 30


def solve(
    file: Annotated[str, typer.Argument(help="A JSON or YAML problem, or the example two_state or rover.")],
    method: Annotated[str, typer.Option(help="lp, gradient or appropo.")] = "lp",
    deterministic: Annotated[
        bool, typer.Option("--deterministic", help="Find the best policy that does not randomise.")
    ] = False,
    time_limit: Annotated[
        float | None, typer.Option(help="Seconds for --deterministic. Default: 60.")
    ] = None,
    rule: Annotated[
        str | None, typer.Option(help="For gradient: pid (default), augmented, optimistic, fast or slow.")
    ] = None,
    iterations: Annotated[int | None, typer.Option(help="For gradient: at most. Default: 5000.")] = None,
    average: Annotated[bool, typer.Option("--average", help="For gradient: average the iterates.")] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save the solution, and gradient's plot, here.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Solve a finite constrained MDP. The exit status is 1 if the policy does not meet the constraints."""
    from safe_control.cmdp import solving
    from safe_control.report.tables import Table

    given = {"time_limit": time_limit, "rule": rule, "iterations": iterations, "average": average or None}
    options = {name: value for name, value in given.items() if value is not None}
    with quiet_stdout():
        solution = solving.solve(file, method, deterministic=deterministic, out=out, **options)
    if as_json:
        emit_json(solution.to_json())
        raise typer.Exit(0 if solution.feasible else 1)

    prices = solution.multipliers or {}
    values = [
        {
            "reward": name,
            "value": f"{value:.7g}",
            "constraint": ", ".join(str(each) for each in solution.cmdp.limits if each.reward == name)
            or None,
            "multiplier": f"{prices[name]:.5g}" if name in prices else None,
        }
        for name, value in solution.values.items()
    ]
    console.print(Table.of("values", "Feasible" if solution.feasible else "Not feasible", values))
    if solution.feasible:
        states = list(dict.fromkeys([*solution.randomised, *solution.policy]))
        rows = [[state, _choices(solution.policy[state])] for state in states[:SHOWN_STATES]]
        title = f"Policy: randomises in {len(solution.randomised)} of {len(states)} states"
        console.print(Table("policy", title, ["state", "action and probability"], rows))
        if len(states) > SHOWN_STATES:
            console.print(f"--json and --out give the other {len(states) - SHOWN_STATES} states.")
    for line in [*solution.notes, *([f"Saved in {out}"] if out else [])]:
        console.print(line, soft_wrap=True)
    raise typer.Exit(0 if solution.feasible else 1)


def _choices(probabilities: dict[str, float]) -> str:
    return ", ".join(f"{action} {share:.6g}" for action, share in probabilities.items() if share > 1e-9)
