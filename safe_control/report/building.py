"""`report`: one page from stored runs, stress sweeps and frontiers."""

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
from safe_control.runs import Run

# A folder that holds one of these files gives the sentences and the section that its function returns.
OTHER_RESULTS = {
    "stress.json": "safe_control.report.stress:stress_section",
    "frontier.json": "safe_control.pareto.page:frontier_section",
}


def report(folders: PathLike | Sequence[PathLike], out: PathLike | None = None) -> Path:
    """Build one report from the results in `folders`, and return the path of its page.

    It goes to `out`. By default it goes to a new folder, or to a single given folder that lacks its report.
    """
    paths = list(dict.fromkeys(map(Path, [folders] if isinstance(folders, str | Path) else folders)))  # type: ignore[arg-type]
    runs: list[Run] = []
    sentences: list[str] = []
    sections: list[Section] = []
    kinds: list[str] = []
    for path in paths:
        if not (found := [name for name in OTHER_RESULTS if (path / name).exists()]):
            runs += [
                run
                for run in find_runs(path)
                if run.folder.resolve() not in [each.folder.resolve() for each in runs]
            ]
        for name in found:
            if name in kinds:
                raise ValueError(f"a report takes one {name}, and {path} holds a second")
            more, section = pkgutil.resolve_name(OTHER_RESULTS[name])(path / name)
            kinds, sentences, sections = [*kinds, name], sentences + more, [*sections, section]
    if not runs and not sections:
        raise ValueError("give at least one folder of results")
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


def write_comparison(
    folder: Path, methods: Sequence[Method], sentences: Sequence[str] = (), others: Sequence[Section] = ()
) -> Path:
    curves = Curves(methods)
    sections = [
        Section(
            "Success, energy and safety",
            charts=[*outcomes.trade_off(methods), *curves.violations()],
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
