"""Turns stored records into the data frames that a report is made from."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from benchmark.selection import Selection
from reports.results import RUN, Pictures, Results


def to_results(selection: Selection) -> Results:
    records = selection.records
    runs, notes, traces, probes = [], [], [], []
    pictures: dict[tuple[str, str], Pictures] = {}
    for record in records:
        slot, regret = record.id.slot, record.regret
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
        missing=_frame([run.slot for run in selection.missing], RUN),
        pictures=pictures,
        sources={record.id.task: record.task["source"] for record in records},
        settings={
            key: value
            for key, value in (records[0].settings if records else {}).items()
            if all(key in record.settings and record.settings[key] == value for record in records)
        },
        environments=[environments[key] for key in sorted(environments)],
    )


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
