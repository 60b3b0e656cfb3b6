"""Choosing the records that a report shows."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from benchmark.errors import UsageError, match_name
from benchmark.store import PLAN_PATTERN, RUN_PATTERN, Plan, Record, RunId, read_plan, read_record
from reports.results import NORM

Content = TypeVar("Content")


@dataclass(frozen=True)
class Found:
    """Everything readable in some results folders."""

    records: list[Record]
    plans: list[Plan]
    skipped: list[str] = field(default_factory=list)  # a message per file that could not be read

    @cached_property
    def recency(self) -> dict[RunId, float]:
        """When each run last finished or was last asked for."""
        events = [(record.finished, record.id) for record in self.records]
        events += [(plan.started, run) for plan in self.plans for run in plan.runs]
        return {run: time for time, run in sorted(events, key=lambda event: event[0])}

    def newest_first(self, runs: Iterable[RunId], part: str) -> list[str]:
        """The distinct experiments, bases or versions of `runs`."""
        ordered = sorted(((self.recency[run], getattr(run, part)) for run in runs), reverse=True)
        return list(dict.fromkeys(name for _, name in ordered))

    @cached_property
    def experiments(self) -> list[str]:
        """Those with results, the most recently run first."""
        finished = {record.id.experiment for record in self.records}
        return [name for name in self.newest_first(self.recency, "experiment") if name in finished]


@dataclass(frozen=True)
class Selection:
    """One experiment's comparable runs, ordered by task, method, split and seed."""

    experiment: str
    records: list[Record]
    missing: list[RunId]
    left_out: list[str]  # a message per group of results that cannot be shown with these


def find(folders: Sequence[Path]) -> Found:
    skipped = []

    def read_all(pattern: str, read: Callable[[Path], Content]) -> Iterator[Content]:
        paths = {path.resolve(): path for folder in folders for path in sorted(folder.glob(pattern))}
        for path in paths.values():
            try:
                yield read(path)
            except (UsageError, OSError) as error:
                skipped.append(f"Skipped a file: {error}.")

    return Found(list(read_all(RUN_PATTERN, read_record)), list(read_all(PLAN_PATTERN, read_plan)), skipped)


def choose(found: Found, wanted: str | None) -> Selection:
    """The selection for `NAME` or `NAME@BASIS`, or by default for the most recently run experiment."""
    if wanted is None:
        selections = [select(found, name) for name in _default_order(found)]
        selection = next((each for each in selections if each.records), selections[0])
    elif "@" in wanted and wanted not in found.experiments:
        name, _, basis = wanted.rpartition("@")
        name = match_name(name, found.experiments, "experiment")
        bases = sorted({record.id.basis for record in found.records if record.id.experiment == name})
        selection = select(found, name, match_name(basis, bases, "basis"))
    else:
        selection = select(found, match_name(wanted, found.experiments, "experiment"))
    if not selection.records:
        fix = f"the latest sweep of {selection.experiment} has finished no run. Repeat its command first."
        raise UsageError(" ".join([fix, *selection.left_out]))
    return selection


def select(found: Found, experiment: str, basis: str | None = None) -> Selection:
    """Each task's newest basis, or `basis` for the task that has it, and each method's newest version."""
    runs = [run for run in found.recency if run.experiment == experiment]
    records = [record for record in found.records if record.id.experiment == experiment]
    shown: set[RunId] = set()
    left_out = []
    for task in sorted({run.task for run in runs}):
        of_task = [run for run in runs if run.task == task]
        bases = found.newest_first(of_task, "basis")
        chosen = basis if basis in bases else bases[0]
        sources = {record.id.basis: record.task["source"] for record in records if record.id.task == task}
        left_out += [
            f"Left out: runs of {task} on other data or settings (source: {sources[other]}). "
            f"Show them with --experiment {experiment}@{other}"
            for other in bases
            if other != chosen and other in sources
        ]
        comparable = [run for run in of_task if run.basis == chosen]
        for method in {run.method for run in comparable}:
            of_method = [run for run in comparable if run.method == method]
            version = found.newest_first(of_method, "version")[0]
            shown.update(run for run in of_method if run.version == version)
        older = set(comparable) - shown
        if counts := Counter(record.id.method for record in records if record.id in older):
            listed = ", ".join(f"{method} ({count})" for method, count in sorted(counts.items()))
            left_out.append(f"Left out: runs on {task} by earlier versions of {listed}.")
    by_age = sorted(records, key=lambda record: (record.finished, record.id.key))
    newest = {record.id.slot: record for record in by_age if record.id in shown}
    missing = {run.slot: run for run in runs if run in shown and run.slot not in newest}
    return Selection(
        experiment, [newest[slot] for slot in sorted(newest)], [missing[slot] for slot in sorted(missing)], left_out
    )


def siblings(found: Found, experiment: str) -> list[Selection]:
    """The robustness runs: the experiments that differ from this one only in the reference image."""
    names = {run.experiment for run in found.recency if run.task == NORM} - {experiment}
    related = [name for name in names if _parent(name) == _parent(experiment)]
    return [select(found, name) for name in sorted(related, key=lambda name: (len(name), name))]


def _parent(experiment: str) -> str:
    return re.sub(r"\+reference=\d+(?=\+|$)", "", experiment)


def _default_order(found: Found) -> list[str]:
    """A sweep over several references is a check on their parent, so the parent takes their place."""
    order = []
    for name in found.experiments:
        plans = [plan for plan in found.plans if any(run.experiment == name for run in plan.runs)]
        last = max(plans, key=lambda plan: plan.started, default=None)
        alone = last is not None and {run.experiment for run in last.runs} == {name}
        order += [name] if alone or _parent(name) not in found.experiments else [_parent(name), name]
    return list(dict.fromkeys(order))
