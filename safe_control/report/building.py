"""`report`: one page from stored runs, stress sweeps and frontiers."""

import os
import pkgutil
from collections.abc import Sequence
from pathlib import Path

from safe_control.evaluation.results import Method, evaluate_runs, find_runs, group_runs
from safe_control.files import PathLike, claim_folder
from safe_control.report import outcomes
from safe_control.report.curves import Curves
from safe_control.report.page import Section, write_page
from safe_control.report.stages import stages
from safe_control.report.verdict import verdict

# A folder that holds one of these files gives the sentences and the section that its function returns.
OTHER_RESULTS = {
    "stress.json": "safe_control.report.stress:stress_section",
    "frontier.json": "safe_control.pareto.page:frontier_section",
}


def report(folders: PathLike | Sequence[PathLike], out: PathLike | None = None) -> Path:
    """Build one report from the results in `folders`, and return the path of its page.

    It goes to `out`. By default it goes to a new folder, or to a single given folder that lacks its report.
    """
    paths = [Path(each) for each in ([folders] if isinstance(folders, str | os.PathLike) else folders)]
    if not paths:
        raise ValueError("give at least one folder of results")
    sentences, sections = _other_results(paths)
    trained = [path for path in paths if not any((path / name).exists() for name in OTHER_RESULTS)]
    runs = list({run.folder.resolve(): run for path in trained for run in find_runs(path)}.values())
    for run in runs:
        run.summary()  # refuses an unfinished run
    groups = group_runs(runs)
    in_place = out is None and len(paths) == 1 and not (paths[0] / "report.html").exists()
    folder = paths[0] if in_place else claim_folder(out, "report")
    if not runs:
        return write_page(folder, sections[0].title, sentences, sections)
    results = {each.run: each for each in evaluate_runs(runs, max(run.config.episodes for run in runs))}
    methods = [Method(label, [results[run] for run in members]) for label, members in groups.items()]
    return write_comparison(folder, methods, sentences, sections)


def _other_results(paths: Sequence[Path]) -> tuple[list[str], list[Section]]:
    sentences, sections = [], []
    for name, function in OTHER_RESULTS.items():
        files = [path / name for path in paths if (path / name).exists()]
        if len(files) > 1:
            raise ValueError(f"a report takes one {name}, not both {files[0]} and {files[1]}")
        if files:
            findings, section = pkgutil.resolve_name(function)(files[0])
            sentences += findings
            sections.append(section)
    return sentences, sections


def write_comparison(
    folder: Path, methods: Sequence[Method], sentences: Sequence[str] = (), others: Sequence[Section] = ()
) -> Path:
    curves = Curves(methods)
    sections = [
        Section(
            "Success, energy and safety",
            charts=[*outcomes.trade_offs(methods), *curves.violations()],
            joint_figure="overview",
            tables=[outcomes.modes_table(methods), outcomes.differences_table(methods)],
        ),
        Section(
            "The same episode in each mode",
            "These are the first held-out episodes, played by each mode's first seed.",
            stages=stages(methods),
        ),
        *others,
        Section(
            "Violations and the filter",
            tables=[outcomes.filter_table(methods), outcomes.violations_table(methods)],
        ),
        Section(
            "Learning",
            "Each line is a mode's mean over its seeds, and the band is their range.",
            curves.learning(),
        ),
        Section(
            "Budgets and multipliers", charts=curves.multipliers(), tables=[outcomes.budgets_table(methods)]
        ),
        Section("Each run", tables=[outcomes.runs_table(methods)]),
    ]
    title = f"{methods[0].results[0].run.config.task}: a comparison of safety modes"
    *findings, basis = verdict(methods)
    return write_page(folder, title, [*findings, *sentences, basis], sections)
