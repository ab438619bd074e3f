"""A stored frontier in sentences, a chart and tables."""

from pathlib import Path
from typing import Any

from safe_control.files import read_data
from safe_control.pareto import FORMAT
from safe_control.report.charts import Chart, Series
from safe_control.report.page import Section
from safe_control.report.tables import Table, number, percent, with_bounds

MAX_BYTES = 1 << 26


def frontier_section(path: Path) -> tuple[list[str], Section]:
    """The verdict and the report's section for a frontier.json."""
    result = read_data(path, MAX_BYTES)
    if not isinstance(result, dict) or result.get("format") != FORMAT:
        raise ValueError(f"{path} is not a frontier of format {FORMAT}")
    return _trained(result) if "modes" in result else _finite(result)


def _trained(result: dict[str, Any]) -> tuple[list[str], Section]:
    modes, floor = result["modes"], percent(result["success"])
    answers = {mode: each["answer"] for mode, each in modes.items() if each["answer"]}
    sound = {mode: each for mode, each in answers.items() if each["met"] and not each["unsafe"]}
    headline = f"No mode is confirmed to reach {floor} success."
    if sound:
        least = ", ".join(f"{number(each['energy']['mean'])} J {mode}" for mode, each in sound.items())
        headline = f"The least energy found for {floor} success: {least}."
    sentences = [headline, *(_describe(mode, each["answer"], floor) for mode, each in modes.items())]

    series, rows = [], []
    for mode, each in modes.items():
        curve = sorted((p for p in each["points"] if p["on_frontier"]), key=lambda p: p["energy"]["mean"])
        beaten = [point for point in each["points"] if not point["on_frontier"]]
        series += [_series(mode, beaten, line=False, faint=True), _series(mode, curve, line=False)]
        series.append(Series(mode, series[-1].x, series[-1].y, markers=True))
        rows += [[mode, point["limit"], *_figures(point), _standing(point)] for point in each["points"]]
    caption = "Mixtures of neighbours reach the lines. Faint points are beaten, or break a safety limit."
    drawn = [each for each in series if len(each.x)]
    chart = Chart("frontier", "Success against energy", "energy (J)", "success", drawn, caption, percent=True)
    limit = {"success": "success floor", "energy": "energy budget"}[result["swept"]]
    columns = ["mode", limit, "success", "energy (J)", "violation rate", "standing"]
    areas = [[mode, _text(each["hypervolume"])] for mode, each in modes.items()]
    reference = f"The area that a mode's policies dominate, up to {number(result['reference_energy'])} J."
    tables = [
        Table("frontier-policies", "Policies", columns, rows),
        Table("hypervolume", "Hypervolume", ["mode", "success x J"], areas, reference),
    ]
    text = (
        f"Each point is one trained policy on the same {result['episodes']:,} held-out episodes. "
        "The 95% intervals cover the episodes, and not other training seeds."
    )
    return sentences, Section(f"{result['task']}: the success-energy frontier", text, [chart], tables)


def _describe(mode: str, answer: dict[str, Any] | None, floor: str) -> str:
    if answer is None:
        return f"{mode}: no policy reaches {floor} within its safety limits."
    mix = " and ".join(f"{percent(each['weight'])} at limit {each['limit']:g}" for each in answer["members"])
    success, energy, violations = _figures(answer)
    sentence = f"{mode}: {answer['policy']} ({mix}) gave {success} success for {energy} J on fresh episodes"
    sentence += f", with violations in {violations}." if violations else "."
    missed = ["success"] * (not answer["met"]) + _missed(answer)
    return sentence + (f" That misses the limit on {', '.join(missed)}." if missed else "")


def _missed(point: dict[str, Any]) -> list[str]:
    return [name for name, budget in point["budgets"].items() if budget["met"] is False]


def _standing(point: dict[str, Any]) -> str:
    if point["unsafe"]:
        return f"breaks {', '.join(point['unsafe'])}"
    doubt = f"; may break {', '.join(_missed(point))}" if _missed(point) else ""
    return ("frontier" if point["on_frontier"] else "beaten") + doubt


def _figures(point: dict[str, Any]) -> list[str | None]:
    return [_text(point[name], name != "energy") for name in ("success_rate", "energy", "violation_rate")]


def _text(interval: dict[str, float] | None, rate: bool = False) -> str | None:
    return with_bounds(list(interval.values()) if interval else None, rate)


def _series(mode: str, points: list[dict[str, Any]], **style: bool) -> Series:
    (x, x_low, x_high), (y, low, high) = (
        [[point[name][key] for point in points] for key in ("mean", "low", "high")]
        for name in ("energy", "success_rate")
    )
    return Series(mode, x, y, low, high, x_low, x_high, **style)


def _finite(result: dict[str, Any]) -> tuple[list[str], Section]:
    names, points, answer = list(result["senses"]), result["points"], result["answer"]
    goals = ", ".join(
        f"{'most' if sense > 0 else 'least'} {name}" for name, sense in result["senses"].items()
    )
    sentences = [f"Policies that cover every trade-off of {goals}: {len(points)}."]
    if answer:
        mix = " and ".join(f"{percent(each['weight'])} policy {each['point']}" for each in answer["members"])
        best = f"The best {names[1]} at {names[0]} >= {result['success']:g}"
        sentences.insert(0, f"{best} is {answer['values'][names[1]]:.6g}, from {mix}.")
    elif result["success"] is not None:
        most = max(point["values"][names[0]] for point in points)
        sentences.insert(0, f"No policy reaches {names[0]} >= {result['success']:g}: the most is {most:.6g}.")
    y, x, *_ = columns = [[point["values"][name] for point in points] for name in names]
    series = [Series("policies", x, y, line=len(names) == 2, markers=True)]
    chart = Chart("frontier", f"{names[0]} against {names[1]}", names[1], names[0], series)
    rows = [[k, *(f"{value:.7g}" for value in values)] for k, values in enumerate(zip(*columns, strict=True))]
    table = Table("frontier-policies", "Policies", ["policy", *names], rows)
    return sentences, Section("The convex coverage set", "The values are exact.", [chart], [table])
