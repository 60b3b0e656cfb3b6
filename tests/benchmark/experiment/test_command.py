from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock
from PIL import Image

from benchmark import Optimizer
from tests.support import TINY, finish, start, write_images

OBJECTIVE = """
import os
from pathlib import Path

def measure(image):
    made = len(Path("made").read_text())
    if Path(f"crash-at-{made}").exists():
        os.kill(os.getpid(), 9)
    Path("made").write_text("x" * (made + 1))
    if Path("broken").exists() or Path(f"raise-at-{made}").exists():
        raise OSError("no camera")
    return float("nan") if Path(f"nan-at-{made}").exists() else image[0].double().mean()
"""
SETTINGS = [f"{key}={value}" for key, value in TINY.items()]
COMMAND = ("optimize", "images", "--objective", "lab.py:measure", "--budget", 7, "--out", "out", "--set", *SETTINGS)


@pytest.fixture(autouse=True)
def pixels(latentbench):
    Path("lab.py").write_text(OBJECTIVE)
    Path("made").touch()
    return write_images(Path("images"), 5)


def made():
    return len(Path("made").read_text())


def history(out="out"):
    return pd.read_csv(f"{out}/history.csv")


def test_an_experiment_leaves_its_results_and_survives_failed_calls(latentbench):
    Path("raise-at-1").touch()
    Path("nan-at-7").touch()
    status, output = latentbench(*COMMAND, "--minimize")
    assert (status, made()) == (0, 12)
    assert "About to spend 5 calls on initial images, then 7" in output
    assert "Augmentations picked in the last round" in output
    table = history()
    assert table["call"].tolist() == [0] * 5 + list(range(1, 8))
    assert table["error"].dropna().to_dict() == {1: "OSError: no camera (lab.py, line 11)", 7: "it returned nan"}
    assert np.asarray(Image.open("out/best.png"))[..., 0].mean() / 255 == pytest.approx(table["value"].min(), abs=0.003)
    assert table["best"].iloc[-1] == table["value"].min() == pytest.approx(Optimizer.load("out/optimizer.npz").best[1])
    assert pd.read_csv("out/rounds.csv").filter(like="picked/").sum(axis=1).tolist() == pytest.approx([1, 1, 1])
    assert Image.open("out/progress.png").width > 500


def test_scores_replace_the_initial_calls_and_the_trace_is_the_optimizers(latentbench, pixels):
    Path("images/000.png").rename("images/=000.png")
    Path("s.csv").write_text("name;value\n001.png;0,25\n=000.png;0,5\n")
    assert "spend 0 calls on initial images" in latentbench(*COMMAND, "--scores", "s.csv")[1]
    optimizer = Optimizer(pixels[[1, 0]], [0.25, 0.5], unlabelled=pixels[2:], **TINY)
    for _ in range(7):
        optimizer.tell(image := optimizer.ask(), image[0].double().mean())
    assert (made(), history()["name"].dropna().tolist()) == (7, ["001.png", "./=000.png"])
    assert history()["value"][2:].tolist() == pytest.approx(optimizer.history["value"][1:].tolist(), rel=1e-14)


def test_after_kill_9_it_resumes_to_the_unbroken_trace_without_repeating_a_call(latentbench, tmp_path):
    Path("crash-at-9").touch()
    assert finish(start(*COMMAND, "--method", "gp_lcb_alg1", cwd=tmp_path))[0] == -9
    Path("crash-at-9").unlink()
    assert "Resuming after 9 stored calls" in latentbench(*COMMAND, "--method", "gp_lcb_alg1")[1]
    assert made() == 12
    latentbench(*COMMAND, "--method", "gp_lcb_alg1", "--out", "unbroken")
    assert history().equals(history("unbroken"))


def test_a_finished_experiment_can_grow_but_not_change(latentbench):
    latentbench(*COMMAND, "--budget", 2)
    status, output = latentbench(*COMMAND, "--minimize")
    assert (status, 'other direction ("maximize")' in output) == (2, True)
    Path("out/optimizer.npz").write_text("damaged")
    status, output = latentbench(*COMMAND)
    assert (status, made(), "optimizer.npz is damaged" in output) == (0, 12, True)
    Path("out/calls/00003.npz").write_text("damaged")
    status, output = latentbench(*COMMAND)
    assert (status, made(), "00003.npz is damaged" in output) == (2, 12, True)


@pytest.mark.parametrize(("scores", "calls"), [((), 5), (("--scores", "s.csv"), 10)])
def test_an_objective_that_always_fails_stops_early_and_can_be_mended(latentbench, scores, calls):
    Path("s.csv").write_text("001.png,1")
    Path("broken").touch()
    status, output = latentbench(*COMMAND, *scores, "--budget", 100)
    assert (status, made(), "OSError: no camera (lab.py, line 11)" in output) == (1, calls, True)
    Path("broken").unlink()
    assert latentbench(*COMMAND, *scores, "--budget", 1)[0] == 0
    assert history()["error"].isna().all()


def test_an_objective_that_moves_house_and_exits_on_new_images(latentbench, tmp_path):
    Path("elsewhere").mkdir()
    Path("s.csv").write_text("001.png,1")
    Path("wild.py").write_text(f"import os, sys\ndef f(x): os.chdir({str(tmp_path / 'elsewhere')!r}); sys.exit('no')")
    status, output = latentbench(*COMMAND, "--objective", "wild.py:f", "--scores", "s.csv")
    assert (status, "every new image: SystemExit: no" in output, list(Path().iterdir())) == (1, True, [])
    assert len(list(tmp_path.glob("out/calls/*.npz"))) == 7


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--objective lab.py:mesure", "Did you mean 'measure'"),
        ("--objective lab.py", "FILE.py:FUNCTION"),
        ("--set keep=0", "keep must be"),
        ("--scores none.csv", "none.csv"),
        ("--scores none.csv --set initial=3", "Remove the setting initial"),
        ("--out images/out", "inside"),
        ("--out busy", "another `latentbench optimize`"),
    ],
)
def test_mistakes_cost_no_call(latentbench, arguments, message):
    with FileLock("busy/.lock"):
        status, output = latentbench(*COMMAND, *arguments.split())
    assert (status, made(), message in output) == (2, 0, True)
