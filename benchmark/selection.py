"""Choosing the records that a report shows, and turning them into data frames."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from benchmark.errors import UsageError, match_name
from benchmark.store import PLAN_PATTERN, RUN_PATTERN, Plan, Record, RunId, read_plan, read_record
from reports.results import NORM, RUN, Pictures, Results

Content = TypeVar("Content")
Slot = tuple[str, str, int, int]  # task, method, split, seed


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
    newest = {_slot(record.id): record for record in by_age if record.id in shown}
    missing = {_slot(run): run for run in runs if run in shown and _slot(run) not in newest}
    return Selection(
        experiment,
        [newest[slot] for slot in sorted(newest)],
        [missing[slot] for slot in sorted(missing)],
        left_out,
    )


def siblings(found: Found, experiment: str) -> list[Selection]:
    """The robustness runs: the experiments that differ from this one only in the reference image."""
    names = {run.experiment for run in found.recency if run.task == NORM} - {experiment}
    related = [name for name in names if _parent(name) == _parent(experiment)]
    return [select(found, name) for name in sorted(related, key=lambda name: (len(name), name))]


def to_results(selection: Selection) -> Results:
    records = selection.records
    runs, notes, traces, probes = [], [], [], []
    pictures: dict[tuple[str, str], Pictures] = {}
    for record in records:
        slot, regret = _slot(record.id), record.regret
        runs.append((*slot, regret[-1], regret[1:].mean(), record.seconds))
        traces.append((slot, (np.arange(len(regret)), record.kinds, record.values, regret)))
        for index, noted in enumerate(record.rounds):
            notes += [(*slot, index, name, value) for name, value in noted["numbers"].items()]
        for label, values in record.probes.items():
            number, _, name = label.partition("/")
            probes.append(((*slot, int(number), name), (values[np.isfinite(values)],)))
        if record.images:
            images = {name: batch for name, batch in record.images.items() if len(batch)}
            pictures.setdefault(slot[:2], Pictures(record.id.split, record.id.seed, images))
    environments = {repr(record.environment): record.environment for record in records}
    return Results(
        experiment=selection.experiment,
        runs=_frame(runs, [*RUN, "final_regret", "mean_regret", "seconds"]),
        traces=_long_frame(traces, RUN, ["call", "kind", "value", "regret"]),
        notes=_frame(notes, [*RUN, "round", "name", "value"]),
        probes=_long_frame(probes, [*RUN, "round", "name"], ["value"]),
        missing=_frame([_slot(run) for run in selection.missing], RUN),
        pictures=pictures,
        sources={record.id.task: record.task["source"] for record in records},
        settings={
            key: value
            for key, value in (records[0].settings if records else {}).items()
            if all(key in record.settings and record.settings[key] == value for record in records)
        },
        environments=[environments[key] for key in sorted(environments)],
    )


def _slot(run: RunId) -> Slot:
    return run.task, run.method, run.split, run.seed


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


def _frame(rows: Sequence[tuple[Any, ...]], columns: list[str]) -> pd.DataFrame:
    # Stated types keep an empty frame usable like any other.
    types = dict.fromkeys(["task", "method", "name", "kind"], str) | dict.fromkeys(["split", "seed", "round"], int)
    return pd.DataFrame(rows, columns=columns).astype({name: types.get(name, float) for name in columns})


def _long_frame(blocks: Sequence[tuple[Any, Any]], keys: list[str], columns: list[str]) -> pd.DataFrame:
    """Stack blocks of (keys, equally long arrays), repeating the keys for each element."""
    if not blocks:
        return _frame([], [*keys, *columns])
    heads = _frame([head for head, _ in blocks], keys)
    frame = heads.loc[heads.index.repeat([len(arrays[0]) for _, arrays in blocks])].reset_index(drop=True)
    stacked = {name: np.concatenate([arrays[at] for _, arrays in blocks]) for at, name in enumerate(columns)}
    return frame.assign(**stacked)
