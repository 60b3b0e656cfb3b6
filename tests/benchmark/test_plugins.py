import ast
import inspect
import sys
from pathlib import Path

import pytest

from baselines import METHODS
from benchmark import run
from benchmark.sources import source_files
from benchmark.store import RUN_PATTERN, read_record
from tests.support import ROOT, TOY_PLUGIN

TOY = ("run", "--preset", "smoke", "--plugin", TOY_PLUGIN, "--task", "toy")
METHOD = """
from baselines import Loop
import {helper}

class Mine(Loop):
    '''My own idea.'''

METHODS = {{"<mine> & co/..": Mine}}
"""
OWN_SETTING = """
from dataclasses import dataclass
from baselines import Loop, MethodSettings
from tasks import TASKS

class Mine(Loop):
    @dataclass(frozen=True)
    class Settings(MethodSettings):
        {}

METHODS = {{"mine": Mine}}
"""


def test_a_plugin_is_listed_and_cached_under_its_source_and_its_neighbours(latentbench):
    Path("mine.py").write_text(METHOD.format(helper="my_helper"))
    Path("my_helper.py").write_text("")
    assert "My own idea." in latentbench("list", "--plugin", "mine.py")[1]
    command = (*TOY, "--plugin", "mine.py", "--method", "baseline", "<mine> & co/..")
    assert latentbench(*command)[0] == 0
    assert "2 cached" in latentbench(*command)[1]
    for path in (Path("mine.py"), Path("my_helper.py")):
        path.write_text(path.read_text() + "\nCHANGED = True\n")
        assert "1 cached, 1 to run" in latentbench(*command)[1]
    assert len(list(Path("results/smoke/toy").glob("*/*.npz"))) == 4


def test_an_installed_plugin_is_found_by_its_entry_point(latentbench, monkeypatch, tmp_path):
    Path("site/ideas").mkdir(parents=True)
    Path("site/ideas/__init__.py").write_text(METHOD.format(helper="ideas.parts"))
    Path("site/ideas/parts.py").write_text("from . import more")
    Path("site/ideas/more.py").write_text("")
    Path("site/ideas-1.dist-info").mkdir()
    Path("site/ideas-1.dist-info/METADATA").write_text("Name: ideas\nVersion: 1\n")
    Path("site/ideas-1.dist-info/entry_points.txt").write_text("[latentbench.plugins]\nideas = ideas\n")
    monkeypatch.syspath_prepend(tmp_path / "site")
    assert "My own idea." in latentbench("list")[1]
    assert latentbench(*TOY, "--method", "<mine> & co/..")[0] == 0
    assert "<mine>" not in latentbench(*TOY, "--dry-run")[1]
    assert tmp_path / "site/ideas/more.py" in source_files(sys.modules["ideas"])


def test_a_new_augmentation_joins_the_pool_of_a_new_experiment(latentbench):
    Path("flip.py").write_text("AUGMENTATIONS = {'flip': lambda height, width: [lambda images: images.flip(-1)]}")
    latentbench(*TOY, "--plugin", "flip.py", "--method", "naive", "--set", "augmentations=flip,rotate")
    (record,) = map(read_record, Path("results").glob(RUN_PATTERN))
    assert record.id.experiment == "smoke+augmentations=rotate,flip"
    assert record.rounds[0]["numbers"]["picked/flip"] == 0.5


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = 1", "defines METHODS"),
        ("x = (", "SyntaxError"),
        ("\n1 / 0", "ZeroDivisionError: division by zero (bad.py, line 2)"),
        ("METHODS = {'m': print}", "subclass of baselines.Method"),
        ("from baselines import Loop\nMETHODS = {'GP-LCB': Loop}", "name is taken"),
        (OWN_SETTING.format("rank_k: float = 0.5"), "share the setting rank_k"),
        (OWN_SETTING.format("sigma: float | None = None"), "sigma needs a default"),
        ("TASKS = [print]", "must be a dict"),
        ("TASKS = {'t': lambda context: context.nothing}", "building the task t failed"),
    ],
)
def test_a_faulty_plugin_gets_a_message(latentbench, source, message):
    Path("bad.py").write_text(source)
    status, output = latentbench("run", "--preset", "smoke", "--plugin", "bad.py")
    assert (status, message in output) == (2, True), output


def test_a_methods_key_covers_its_parts_and_no_other_method():
    modules = (inspect.getmodule(METHODS["gp_lcb"]), run)
    covered = {path.stem for module in modules for path in source_files(module)}
    assert {"gp_lcb", "loop", "scoring", "gp_fast", "gp_botorch", "vae", "training", "driver", "isolation"} <= covered
    assert not {"naive", "invariant", "cli", "store", "report"} & covered


@pytest.mark.parametrize("package", ["tasks", "baselines", "reports"])
def test_imports_run_one_way(package):
    nodes = [node for path in (ROOT / package).rglob("*.py") for node in ast.walk(ast.parse(path.read_bytes()))]
    names = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    names += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    assert {name.split(".")[0] for name in names} & {"tasks", "baselines", "reports", "benchmark"} == {package}
