"""`latentbench run`"""

import os
import sys
import time
from argparse import Namespace
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from baselines.augmentations import kind_names
from benchmark.catalogue import Catalogue
from benchmark.errors import UsageError
from benchmark.grid import Cell, Grid, Request
from benchmark.jobs import Failed, Workers
from benchmark.local_workers import LocalWorkers
from benchmark.store import RunId, write_plan
from benchmark.sweep import is_cached, sweep


def run_command(flags: Namespace) -> int:
    if flags.results.exists() and not flags.results.is_dir():
        raise UsageError(f"--results {flags.results} is a file. Give a folder.")
    catalogue = Catalogue(flags.plugin)
    grid = Grid(_request(flags), catalogue)
    failures: dict[RunId, Failed] = {}
    with closing(_workers(flags)) as workers:
        cells = grid.cells(workers.platform)
        to_run = [cell for cell in cells if flags.force or not is_cached(cell, flags.results)]
        experiments = ", ".join(dict.fromkeys(cell.id.experiment for cell in cells))
        print(
            f"{experiments}: {len(cells)} runs, {len(cells) - len(to_run)} cached, "
            f"{len(to_run)} to run on {workers.platform['device']}.",
            flush=True,
        )
        if flags.dry_run:
            _show_plan(cells, to_run)
        else:
            write_plan([cell.id for cell in cells], flags.results)
            started = time.perf_counter()
            failures = sweep(to_run, workers, flags.results) if to_run else {}
            seconds = time.perf_counter() - started
            print(
                f"Finished {len(to_run) - len(failures)} runs in {seconds:.0f} s. The results are in {flags.results}."
            )
    for kind in catalogue.from_files("augmentations"):
        if not any(kind in kind_names(cell.settings["augmentations"]) for cell in cells):
            print(f"The augmentation {kind} was not used. Name it in --set augmentations=A,B to add it to the pool.")
    for task, reason in grid.left_out.items():
        print(f"{task} was not run. {reason}")
    _show_failures(failures)
    return 1 if failures else 0


def _request(flags: Namespace) -> Request:
    celeba = flags.celeba or os.environ.get("LATENTBENCH_CELEBA")
    return Request(
        flags.preset,
        flags.grid,
        flags.task,
        flags.method,
        flags.splits,
        flags.seeds,
        flags.first_split,
        dict(flags.set),
        Path(celeba).expanduser() if celeba else None,
    )


def _workers(flags: Namespace) -> Workers:
    if not flags.scheduler:
        return LocalWorkers(flags.jobs, flags.device)
    from benchmark.dask_workers import DaskWorkers  # Dask is an optional extra

    return DaskWorkers(flags.scheduler, flags.device)


def _show_plan(cells: Sequence[Cell], to_run: Sequence[Cell]) -> None:
    wanted, missing = (Counter((c.id.experiment, c.id.task, c.id.method) for c in group) for group in (cells, to_run))
    widths = [max(map(len, column)) for column in zip(*wanted, strict=True)]
    for row, count in wanted.items():
        names = "  ".join(name.ljust(width) for name, width in zip(row, widths, strict=True))
        print(f"  {names}  {count - missing[row]:3} cached  {missing[row]:3} to run")


def _show_failures(failures: dict[RunId, Failed]) -> None:
    if failures:
        sys.stdout.flush()
        for details in dict.fromkeys(failure.traceback for failure in failures.values() if failure.traceback):
            print(f"\n{details}", file=sys.stderr)
        print(f"{len(failures)} failed, and the same command tries them again:", file=sys.stderr)
        for run, failure in failures.items():
            print(f"  {run}: {failure.reason}", file=sys.stderr)
