"""Executes the manual's examples, taken from the Markdown itself, and follows its links."""

import re
import runpy
import shlex
import sys
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from benchmark import Optimizer
from benchmark.settings import PRESETS, SHARED, shared_settings
from benchmark.store import RUN_PATTERN, read_record
from tests.support import ROOT, TINY

DOCS = ROOT / "docs"
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
SMALL = TINY | {"retrain_every": 50, "refit_every": 50}
SMALL_FLAGS = ["--set", *(f"{key}={value}" for key, value in SMALL.items())]


def text_of(page):
    return (DOCS / page).read_text("utf-8")


def section(page, heading):
    return re.search(rf"^#+ {heading}\n(.*?)(?=^##|\Z)", text_of(page), re.MULTILINE | re.DOTALL)[1]


def blocks(page, language):
    return [code for found, code in FENCE.findall(text_of(page)) if found == language]


def commands(page):
    return [shlex.split(line, comments=True) for code in blocks(page, "sh") for line in code.splitlines()]


def records(folder="results"):
    return {record.id.method: record for record in map(read_record, Path(folder).glob(RUN_PATTERN))}


@pytest.fixture
def save_files(latentbench, monkeypatch, tmp_path):
    """Writes each of a page's blocks in a language to the file that its first line names."""
    monkeypatch.syspath_prepend(tmp_path)
    names = []

    def save(page, language):
        for code in blocks(page, language):
            name = re.match(r"# (\w+\.\w+)\n", code)
            assert name, f"a {language} block in {page} does not start with its file's name"
            Path(name[1]).write_text(code, "utf-8")
            names.append(name[1])
        return names

    yield save
    for name in names:
        sys.modules.pop(Path(name).stem, None)


@pytest.fixture
def shell(latentbench):
    def call(command, *more):
        assert command[0] == "latentbench"
        status, output = latentbench(*command[1:], *more)
        assert status == 0, output
        return output

    return call


def test_optimize_from_the_command_line(save_files, shell):
    assert save_files("optimize.md", "python") == ["lab.py", "make_images.py", "ask_and_tell.py", "go_on.py"]
    (python, script), first, with_scores, longer = commands("optimize.md")
    assert python == "python"
    runpy.run_path(script)
    (scores,) = blocks("optimize.md", "csv")
    Path("scores.csv").write_text(scores)

    output = shell(first, *SMALL_FLAGS, "--budget", 3)
    assert "200 grey images of 28 x 28" in output
    assert "20 calls on initial images, then 3" in output
    history = pd.read_csv("trial/history.csv")
    assert f"`{', '.join(history.columns)}`" in text_of("optimize.md")
    best = np.asarray(Image.open("trial/best.png")) / 255
    assert best[:14].mean() - best[14:].mean() == pytest.approx(history["value"].max(), abs=0.004)
    outputs = {path.name for path in Path("trial").glob("[!.]*")}
    assert outputs == {*re.findall(r"`(\w+\.(?:png|csv|npz)|calls)/?`", section("optimize.md", "Outputs"))}

    assert "Resuming after 23 stored calls" in shell(longer, *SMALL_FLAGS, "--budget", 4)
    assert pd.read_csv("trial/history.csv")["value"][:-1].equals(history["value"])

    assert "4 have a score" in shell(with_scores, *SMALL_FLAGS, "--budget", 1)
    top_heavy = runpy.run_path("lab.py")["top_heavy"]
    scored = pd.read_csv("scored/history.csv").query("call == 0")
    true_values = [top_heavy(np.asarray(Image.open(f"images/{name}"))[None, ..., 0] / 255) for name in scored["name"]]
    assert scored["value"].tolist() == pytest.approx(true_values, abs=0.0005)


def test_optimize_from_python(save_files):
    save_files("optimize.md", "python")
    script = Path("ask_and_tell.py")
    assert script.read_text().count("budget=40") == 1
    script.write_text(script.read_text().replace("budget=40", f"budget=2, **{SMALL}"))
    first = runpy.run_path(str(script))
    assert first["best_value"] == pytest.approx(float(first["top_heavy"](first["best_image"])))
    assert first["best_value"] >= max(first["values"])

    runpy.run_path("go_on.py")
    unbroken = first["optimizer"]
    unbroken.budget = 3
    unbroken.tell(image := unbroken.ask(), first["top_heavy"](image))
    assert Optimizer.load("optimizer.npz").history.equals(unbroken.history)


@pytest.fixture
def plugins(save_files, shell):
    """Runs the commands that try one plug-in file, and gives their output."""
    files = ["mixup.py", "cma_es.py", "matern.py", "symmetry.py", "flips.py", "test_mine.py"]
    assert save_files("plugins.md", "python") == files
    *trials, _, _ = commands("plugins.md")
    assert {command[command.index("--plugin") + 1] for command in trials} == set(files[:-1])
    return lambda file: "".join(shell(command) for command in trials if file in command)


def test_a_method_with_a_setting_of_its_own(plugins):
    output = plugins("mixup.py")
    assert "Retrains on blends" in output
    assert "the second image's share" in output
    mixup, baseline = records()["mixup"], records()["baseline"]
    assert (mixup.id.experiment, mixup.settings["blend"], mixup.values[0]) == ("smoke", 0.2, baseline.values[0])
    assert not np.array_equal(mixup.values, baseline.values)


def test_an_outside_optimiser(plugins):
    plugins("cma_es.py")
    assert len(set(records()["cma-es"].values)) == 31


def test_another_kernel(plugins, monkeypatch):
    from baselines import gp_botorch

    kernels = []
    fit = gp_botorch.fit_gpytorch_mll
    monkeypatch.setattr(gp_botorch, "fit_gpytorch_mll", lambda mll: kernels.append(mll.model.covar_module) or fit(mll))
    plugins("matern.py")
    assert {kernel.base_kernel.nu for kernel in kernels} == {2.5}
    assert np.isfinite(records()["matern"].values).all()


def test_a_task(plugins):
    plugins("symmetry.py")
    record = records()["gp_lcb"]
    assert (record.id.task, record.task["source"], record.task["count"]) == ("mnist-symmetry", "MNIST sevens", 500)
    assert 0 < record.regret[-1] <= record.regret[0]


def test_an_augmentation_kind(plugins):
    plugins("flips.py")
    shares = records()["naive"].rounds[0]["numbers"]
    assert (shares["picked/flip"], shares["pool/flip"]) == (0.5, 2 / 19)


def test_the_contract_test(plugins):
    tests = [test for name, test in runpy.run_path("test_mine.py").items() if name.startswith("test_")]
    assert len(tests) == 2
    for test in tests:
        test()


def test_the_entry_point(plugins, shell):
    (table,) = blocks("plugins.md", "toml")
    ((group, points),) = tomllib.loads(table)["project"]["entry-points"].items()
    installed = Path("mixup-1.dist-info")
    installed.mkdir()
    (installed / "METADATA").write_text("Name: mixup\nVersion: 1\n")
    (installed / "entry_points.txt").write_text("\n".join([f"[{group}]", *map("=".join, points.items())]))
    assert "Retrains on blends" in shell(["latentbench", "list"])


def test_a_new_method_beside_published_results(plugins, shell, monkeypatch):
    *_, run, report = commands("plugins.md")
    shell(shlex.split("latentbench run --preset smoke --task mnist-norm --method naive --results reports/reference"))
    shell(run, "--preset", "smoke")
    # Drawing takes seconds, and has tests of its own.
    shown = []
    monkeypatch.setattr("benchmark.report_command.write_report", lambda content, out: shown.append(out))
    output = shell(report)
    assert shown == [Path("report")]
    assert all(re.search(rf"MNIST-Norm.*{method}", output, re.IGNORECASE | re.DOTALL) for method in ("mixup", "naive"))


def test_the_configuration_file(save_files, shell):
    assert save_files("running.md", "toml") == ["sweep.toml"]
    (command,) = commands("running.md")
    assert "quick+augmentations=rotate,smooth+budget=20: 4 runs, 0 cached" in shell(command)
    shell(command[:-1], "--preset", "smoke", "--set", "budget=1")
    assert {method: record.id.split for method, record in records("trial").items()} == {"baseline": 4, "gp_lcb": 4}


def test_the_reader_of_the_container(monkeypatch):
    monkeypatch.chdir(ROOT)
    (code,) = blocks("formats.md", "python")
    exec(code, found := {})
    assert (found["header"]["format"], found["values"][0]) == (1, 2.0)


def test_the_tables_of_settings_match_the_presets():
    rows = [line.replace("`", "").split(" | ") for line in section("protocol.md", "Settings").splitlines()]
    rows = {row[0].removeprefix("| "): row[1:] for row in rows}
    standard, full = shared_settings("standard", {}), shared_settings("full", {})
    for name in SHARED:
        _, in_standard, in_full, _ = rows[name]
        kind = type(standard[name])
        assert (kind(in_standard), kind(in_full.replace("same", in_standard))) == (standard[name], full[name])
    for preset in ("quick", "smoke"):
        listed = {key: int(value) for key, value in re.findall(r"(\w+)=(\d+)", rows[preset][0])}
        assert listed == PRESETS[preset].settings


def prose(page):
    return FENCE.sub("", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(DOCS.glob("*.md"))], ids=lambda page: page.name)
def test_relative_links_resolve(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert not broken
