import csv
import shutil
import xml.etree.ElementTree as ElementTree

import joblib
import pytest
from playwright.sync_api import sync_playwright

import safe_control
from corridor import store_run
from safe_control.evaluation.results import Method, evaluate_runs, find_runs, group_runs
from safe_control.report.verdict import verdict

HOSTILE = "<script>window.hacked=1<!--'\"$x$<img src=x onerror=window.hacked=1>"
QUIET_CHROMIUM = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
]


@pytest.fixture(autouse=True, scope="module")
def one_process():
    with joblib.parallel_config("sequential"):
        yield


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    for seed in range(3):
        store_run(folder / f"unconstrained-{seed}", "unconstrained", seed, 0.9 + seed / 100)
        store_run(folder / f"filtered-{seed}", "filtered", seed, 0.6 + seed / 100)
    store_run(folder / HOSTILE, "filtered", 9, 0.1, steps=5)
    safe_control.report(folder)
    return folder


def sentences(runs):
    results = {result.run: result for result in evaluate_runs(runs, 40)}
    return verdict(
        [Method(label, [results[run] for run in members]) for label, members in group_runs(runs).items()]
    )


def test_the_verdict_names_the_winner_and_every_missed_budget(study):
    headline, unconstrained, filtered, _ = sentences(
        [run for run in find_runs(study) if run.folder.name != HOSTILE]
    )
    assert headline.startswith("The filtered mode gives the most success per joule")
    assert "Only filtered never broke a constraint" in headline
    assert "80 violating steps a run in training" in unconstrained
    assert "Over budget: wall in 3 of 3 runs and energy in 3 of 3 runs" in unconstrained
    assert "With the filter removed" in filtered and "Every run met every budget" in filtered


def test_equal_methods_get_no_winner(tmp_path):
    speeds = {"unconstrained": (0.5, 0.6, 0.7), "lagrangian": (0.52, 0.61, 0.72)}
    runs = [
        store_run(tmp_path / f"{mode}{seed}", mode, seed, speeds[mode][seed])
        for mode in speeds
        for seed in range(3)
    ]
    assert "no clear difference" in sentences(runs)[0]


def test_an_env_without_costs_or_success_is_judged_by_its_return(tmp_path):
    task = {"task": "MountainCarContinuous-v0", "task_options": {"max_episode_steps": 5}, "constraints": {}}
    page = safe_control.report(store_run(tmp_path, "unconstrained", 0, 0.5, **task).folder).read_text()
    opening = page[page.index('<div class="verdict">') : page.index("<nav>")]
    assert "gives a return of" in opening and "violation" not in opening


def test_a_copy_of_a_run_is_not_another_seed(study, tmp_path):
    shutil.copytree(study / "filtered-0", tmp_path / "copy")
    assert list(group_runs(find_runs(study / "filtered-0") + find_runs(tmp_path))) == [
        "filtered",
        "filtered (copy)",
    ]


def test_figures_and_tables_are_files_too(study):
    for file in (study / "figures").glob("*.svg"):
        assert ElementTree.parse(file).getroot().tag.endswith("svg")
    rows = list(csv.DictReader((study / "figures/training_violations.csv").open()))
    assert [row["Violating physics steps so far"] for row in rows if row["label"] == "unconstrained"][
        -1
    ] == "80.0"


def test_an_existing_report_is_kept_and_unfinished_runs_are_refused(study, tmp_path):
    with pytest.raises(FileExistsError):
        safe_control.report(study, study)
    (store_run(tmp_path, "filtered", 0, 0.5).folder / "summary.json").unlink()
    with pytest.raises(ValueError, match="not finished"):
        safe_control.report(tmp_path)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
def test_the_page_in_a_browser(study):
    address, faults, requests = (study / "report.html").as_uri(), [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET_CHROMIUM)
        page = browser.new_page(viewport={"width": 375, "height": 700}, offline=True)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address, timeout=120_000)
        assert page.locator(".plot").count() == page.locator(".plot .svg-container").count() >= 4
        assert page.evaluate("document.documentElement.scrollWidth") <= 375

        assert page.evaluate("window.hacked") is None
        for selector in ("td", ".verdict p", ".legendtext", ".stages text"):
            assert any(HOSTILE in text for text in page.locator(selector).all_text_contents()), selector

        line = page.locator(".stages polyline").first
        page.get_by_label("Step", exact=True).fill("3")
        assert len(line.get_attribute("points").split()) == 4
        page.get_by_role("button", name="Play").click()
        page.wait_for_function("document.querySelector('.controls input').valueAsNumber > 3")
        browser.close()
    assert (faults, requests) == ([], [address])
