"""Real drivers, workers and signals. Dask's processes listen on 127.0.0.1 alone."""

import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress

import psutil
import pytest

from tests.support import ROOT, TOY_PLUGIN, finish, start, traces, wait_until

SWEEP = ("run", "--preset", "smoke", "--plugin", TOY_PLUGIN, "--task", "toy", "--seeds", 2)
METHODS = ("--method", "gp_lcb", "invariant", "troubled")


@pytest.fixture
def spawn(tmp_path):
    """Starts processes, and ends their groups when the test is over."""

    def end(process):
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    with ExitStack() as cleanup:

        def spawn(*arguments, cwd=tmp_path, env=None, **options):
            cwd.mkdir(exist_ok=True)
            own = {"TOY_SIGNALS": str(tmp_path), "LATENTBENCH_CACHE": str(cwd / "cache")}
            process = start(*arguments, cwd=cwd, env=own | (env or {}), **options)
            cleanup.callback(end, process)
            return process

        yield spawn


@pytest.fixture
def unbroken(latentbench):
    assert latentbench(*SWEEP, *METHODS, "--results", "unbroken")[0] == 0
    return traces("unbroken")


def hanging_worker(folder):
    return int(wait_until(lambda: next(folder.glob("hanging-*"), None)).name.split("-")[1])


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_two_sweeps_at_once_share_a_folder_and_agree_whatever_their_jobs(spawn, unbroken, tmp_path):
    (tmp_path / "hang").touch()
    sweeps = [spawn(*SWEEP, *METHODS, "--jobs", jobs, "--force") for jobs in (1, 2)]
    wait_until(lambda: len(list(tmp_path.glob("hanging-*"))) == 3)
    (tmp_path / "hang").unlink()
    assert [finish(sweep)[0] for sweep in sweeps] == [0, 0]
    assert traces(tmp_path / "results") == unbroken


@pytest.mark.parametrize("how", ["ctrl-c", "kill -9"])
def test_a_stopped_sweep_leaves_no_workers_and_resumes(spawn, latentbench, unbroken, tmp_path, how):
    (tmp_path / "hang").touch()
    driver = spawn(*SWEEP, *METHODS, "--jobs", 1)
    hanging_worker(tmp_path)
    workers = psutil.Process(driver.pid).children(recursive=True)
    if how == "ctrl-c":
        os.killpg(driver.pid, signal.SIGINT)
        status, output = finish(driver)
        assert (status, "same command again" in output, "Traceback" in output) == (130, True, False)
    else:
        driver.kill()
    wait_until(lambda: all(map(is_gone, workers)))
    (tmp_path / "hang").unlink()
    assert "2 cached, 4 to run" in latentbench(*SWEEP, *METHODS)[1]
    assert traces("results") == unbroken


def test_a_dead_worker_is_named_and_the_other_runs_finish(spawn, tmp_path):
    (tmp_path / "die").touch()
    status, output = finish(spawn(*SWEEP, "--seeds", 1, "--method", "troubled", "baseline", "--jobs", 1))
    assert (status, [run.method for run in traces(tmp_path / "results")]) == (1, ["baseline"])
    assert "troubled split 0 seed 0: worker 0 died (SIGKILL" in output


def test_dask_redoes_a_killed_workers_run_and_needs_no_shared_files(spawn, unbroken, tmp_path):
    pytest.importorskip("distributed")
    local = ("--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard")
    contact = tmp_path / "scheduler.json"
    spawn("--port", 0, "--scheduler-file", contact, *local, module="distributed.cli.dask_scheduler")
    address = json.loads(wait_until(lambda: contact.exists() and contact.read_text()))["address"]
    homes = [tmp_path / "one", tmp_path / "two"]
    workers = [
        spawn(address, "--nthreads", 1, "--no-nanny", *local, cwd=home, module="distributed.cli.dask_worker")
        for home in homes
    ]
    wait_until(lambda: all("Registered to" in worker.log.read_text() for worker in workers))
    (tmp_path / "hang").touch()
    driver = spawn(*SWEEP, *METHODS, "--scheduler", address)
    victim = hanging_worker(tmp_path)
    assert victim in [worker.pid for worker in workers]
    os.kill(victim, signal.SIGKILL)
    wait_until(lambda: "has gone" in driver.log.read_text())
    (tmp_path / "hang").unlink()
    status, output = finish(driver)
    assert status == 0, output
    assert traces(tmp_path / "results") == unbroken
    assert not [path for home in homes for path in home.rglob("*.npz")]


def test_a_reader_that_has_gone_causes_no_message():
    reader, writer = os.pipe()
    os.close(reader)
    buffered = os.environ | {"PYTHONUNBUFFERED": ""}
    with os.fdopen(writer, "w") as pipe:
        command = [sys.executable, "-m", "benchmark", "list"]
        ended = subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE, cwd=ROOT, env=buffered)
    assert (ended.returncode, ended.stderr) == (1, b"")


def test_help_and_version_import_nothing_heavy(spawn):
    for flag, expected in (("--help", "optimize"), ("--version", "latentbench 0.")):
        status, output = finish(spawn(flag, env={"PYTHONPROFILEIMPORTTIME": "1"}))
        imported = {line.rpartition("|")[2].strip() for line in output.splitlines()}
        assert (status, expected in output) == (0, True)
        assert imported & {"argparse", "torch", "numpy", "pandas"} == {"argparse"}
