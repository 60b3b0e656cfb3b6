import html
import re
import warnings

import matplotlib
import pandas as pd
import pytest

from reports.figures import FIGURES
from reports.report import compose, to_html, to_terminal, write_report
from tests.reports.made_up import AWKWARD_NAMES, grid, record, results_of, with_everything


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A report with every figure, under a matplotlibrc that would break them."""
    celeba = record("celeba-norm", "gp_lcb", source="crops.zip")
    records = [with_everything(run) for run in grid("gp_lcb", [3, 3.1], seeds=1)]
    records += [with_everything(record(method=name)) for name in AWKWARD_NAMES]
    records += [*grid("baseline", [1, 1.1], seeds=1), celeba]
    out = tmp_path_factory.mktemp("report")
    with matplotlib.rc_context({"text.usetex": True}), warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        warnings.simplefilter("error", RuntimeWarning)
        write_report(compose(results_of(records), [], ["<b>a notice</b>"]), out)
    return out


def test_every_figure_is_a_png_and_a_pdf(folder):
    for name in FIGURES:
        assert (folder / f"figures/{name}.png").read_bytes().startswith(b"\x89PNG")
        assert (folder / f"figures/{name}.pdf").read_bytes().startswith(b"%PDF")


def test_the_page_is_one_offline_file_that_leads_with_verdicts_and_figure_1(folder):
    page = (folder / "index.html").read_text("utf-8")
    targets = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert all(target.startswith("data:") or f'id="{target[1:]}"' in page for target in targets)
    assert page.count("<img") == len(FIGURES)
    assert page.index('class="verdict contradicted"') < page.index('id="figure1"') < page.index("<img")
    assert "celeba-norm (crops.zip)" in page


def test_names_stay_text_on_the_page(folder):
    page = (folder / "index.html").read_text("utf-8")
    assert "<script" not in page and "<b>a notice" not in page
    assert all(name.replace("\n", " ") in html.unescape(page) for name in AWKWARD_NAMES)


def test_the_csv_files_have_their_columns(folder):
    traces = pd.read_csv(folder / "traces.csv", keep_default_na=False)
    summary = pd.read_csv(folder / "summary.csv", keep_default_na=False)
    assert ",".join(traces) == "experiment,task,method,split,seed,call,kind,value,regret,source"
    assert ",".join(summary) == "experiment,task,method,runs,final_regret,mean_regret,seconds,source"
    assert traces[traces["method"] == "NA"][["call", "kind", "value", "regret"]].to_numpy().tolist() == [
        [0, "initial", 6, 6],
        [1, "query", 5, 5],
        [2, "query", 7, 5],
    ]
    assert "'=1+1" in set(summary["method"])


def test_a_new_report_removes_stale_files_and_no_others(tmp_path):
    stale, users = ["figures/figure4.png", "tables/missing.md"], ["figures/mine.png", "notes.txt"]
    for name in stale + users:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("earlier")
    page = write_report(compose(results_of([record(AWKWARD_NAMES[3], "mine")]), [], []), tmp_path)
    assert [name for name in stale + users if (tmp_path / name).exists()] == users
    assert page.read_text("utf-8").count("<img") == 2  # regret and the leaderboard need nothing but a run


def test_gaps_are_said_on_the_page_and_in_the_terminal():
    failed = record(values=record().values * [1, float("nan"), 1])
    report = compose(results_of([failed], planned=[record(split=1)]), [], [])
    for text in (to_terminal(report), to_html(report, {})):
        assert "missing: 1 of 2" in text and "failed: 1." in text
        assert "celeba-norm was not run" in text and "--celeba PATH" in text


def test_the_page_counts_the_other_references_verdicts():
    name = "standard+reference=234"
    sibling = results_of(grid("gp_lcb", [3, 3.1], experiment=name) + grid("naive", [1, 1.1], experiment=name))
    page = to_html(compose(results_of([record()]), [sibling], []), {})
    assert "<code>gp_lcb</code> 1 contradicted;" in page and "<code>gp_lcb_alg1</code> 1 not run." in page
