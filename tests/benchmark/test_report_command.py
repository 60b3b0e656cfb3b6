import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from benchmark import report_command
from benchmark.errors import UsageError
from benchmark.report_command import report
from reports import figures
from tests.reports.made_up import grid, record, save

OUT, RESULTS, REFERENCE = Path("report"), Path("results"), Path("reference")
COMPARISON = "Against the published reference"


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(report_command, "REFERENCE", tmp_path / REFERENCE)
    monkeypatch.setattr(figures, "render", lambda *_: {})  # slow, and tested with the reports package


@pytest.fixture
def reference():
    return save(grid("baseline", [4, 5, 5, 6], seeds=1), REFERENCE)


@pytest.fixture
def said(capsys):
    """What the terminal and the page both hold, as a function of a phrase."""

    def run(results=None):
        report(results, None, OUT)
        texts = capsys.readouterr().out, (OUT / "index.html").read_text("utf-8")
        return lambda phrase: [phrase in text for text in texts]

    return run


BOTH, NEITHER = [True, True], [False, False]


def test_it_shows_the_latest_experiment_and_lists_the_others(said):
    save([record(experiment="quick", finished=1), record(final=1.25)], RESULTS)
    (RESULTS / "split0-seed0-bad.npz").write_text("cut")
    has = said()
    for phrase in ("1.25", "Translations hurt", "NAME: quick", "split0-seed0-bad.npz"):
        assert has(phrase) == BOTH
    assert has(str(OUT / "index.html"))[0]


def test_without_results_it_shows_the_reference_and_says_so(reference, said):
    has = said()
    assert has("shows the published reference") == BOTH
    assert has(COMPARISON) == NEITHER


def test_a_copy_of_the_reference_is_not_compared_with_it(reference, said):
    shutil.copytree(reference, RESULTS)
    assert said()(COMPARISON) == NEITHER


def test_own_results_are_compared_with_the_reference(reference, said):
    save(grid("baseline", [9] * 4, seeds=1, finished=200), RESULTS)
    has = said()
    assert has(COMPARISON) == has("outside") == BOTH
    assert pd.read_csv(OUT / "summary.csv")["final_regret"].tolist() == [9]


def test_results_on_other_data_are_not_compared(reference, said):
    save(grid("baseline", [9] * 4, seeds=1, basis="other"), RESULTS)
    has = said()
    assert (has(COMPARISON), has("Not compared with the reference")) == (NEITHER, BOTH)


def test_a_new_method_stands_beside_the_published_ones(reference, said):
    save(grid("mine", [3, 4, 4, 5], seeds=1, finished=200), RESULTS)
    has = said([RESULTS, reference])
    assert (has("4 of the runs shown are the published"), has(COMPARISON)) == (BOTH, NEITHER)
    assert pd.read_csv(OUT / "tables/summary.csv").set_index("method")["final less baseline"]["mine"] == -1


def test_wrong_use_names_the_fix():
    with pytest.raises(UsageError, match="latentbench run"):
        report(None, None, OUT)
    with pytest.raises(UsageError, match="nowhere is not a folder"):
        report([Path("nowhere")], None, OUT)
    Path("file").touch()
    for out in (Path("file"), Path("file/report"), REFERENCE):
        with pytest.raises(UsageError, match="another --out"):
            report(None, None, out)
    assert not OUT.exists()


def test_an_empty_folder_that_was_asked_for_is_not_replaced_by_the_reference(reference):
    RESULTS.mkdir()
    with pytest.raises(UsageError, match="no finished runs in results"):
        report([RESULTS], None, OUT)


def test_reporting_imports_no_torch_and_reports_imports_no_other_package():
    script = """
import sys, reports.report
print(sorted({"torch", "tasks", "baselines", "benchmark"} & set(sys.modules)))
import benchmark.report_command, benchmark.publish
print(sorted({"torch", "tasks", "baselines"} & set(sys.modules)))
"""
    root = Path(report_command.__file__).parents[1]
    assert subprocess.check_output([sys.executable, "-c", script], cwd=root, text=True).split() == [
        "[]",
        "[]",
    ]
