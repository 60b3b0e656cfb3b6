"""What methods did round by round: how well they scored, what they picked and what they learned."""

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from reports.results import METHOD_ORDER, NORM, READINGS, REPEAT, TASK_ORDER, Results, in_order, rows_of
from reports.statistics import band
from reports.style import Look, add_legend, draw_band, looks, short

_FIXED_PICKS = ("naive", "translate", "rotate")
_UNITS = {"shift": "pixels", "rotation": "degrees", "blur": "pixels"}
_POOL = Look("#666666", "--", "")


def stages(rounds: Iterable[int]) -> list[int]:
    """The first, middle and last round, each once."""
    ordered = sorted(set(rounds))
    return sorted({ordered[0], ordered[len(ordered) // 2], ordered[-1]}) if ordered else []


def separation(results: Results) -> Figure | None:
    """A row per reading of GP_LCB, a column per stage."""
    probes = rows_of(results.probes, task=NORM)
    methods = [method for method in READINGS if (probes["method"] == method).any()]
    if not methods:
        return None
    probes = probes[probes["method"].isin(methods)]
    rounds = stages(probes["round"])
    edges = np.histogram_bin_edges(probes[probes["round"].isin(rounds)]["value"], bins=40)
    figure = Figure(figsize=(max(2.9 * len(rounds), 5.5), 2.3 * len(methods) + 0.2), layout="constrained")
    grid = figure.subplots(len(methods), len(rounds), sharex=True, sharey=True, squeeze=False)
    for row, method in zip(grid, methods, strict=True):
        styles: dict[str, dict[str, Any]] = {
            "highest": {"fill": True, "color": looks(results)[method].colour, "alpha": 0.75},
            "lowest": {"color": "#444444", "hatch": "////"},
        }
        for axes, index in zip(row, rounds, strict=True):
            for name, style in styles.items():
                values = rows_of(probes, method=method, round=index, name=name)["value"]
                if len(values):
                    axes.stairs(*np.histogram(values, edges, density=True), label=f"{name}-scored", **style)
            axes.set(title=f"{method}, round {index + 1}", xlabel="true distance (lower is better)")
            axes.set_ylabel("density")
            axes.label_outer()
    grid[0, 0].set_ylim(top=1.35 * grid[0, 0].get_ylim()[1])  # room for the legends
    for axes in grid[:, 0]:
        if axes.patches:
            axes.legend(loc="upper left", ncols=2, fontsize=8, handlelength=1.2, columnspacing=1)
    return figure


def picks(results: Results) -> Figure | None:
    """A row per task, a column per kind of augmentation."""
    notes = results.notes[~results.notes["method"].isin(_FIXED_PICKS)]
    picked, pool = _named(notes, "picked/"), _named(notes, "pool/")
    if picked.empty:
        return None
    kinds = in_order([*picked["name"], *pool["name"]], ("translate", "rotate", "smooth"))
    tasks, methods = in_order(picked["task"], TASK_ORDER), in_order(picked["method"], METHOD_ORDER)
    figure, grid = _grid(len(tasks), len(kinds), sharey="all")
    look = looks(results)
    for row, task in zip(grid, tasks, strict=True):
        for method in methods:
            shares = rows_of(picked, task=task, method=method).pivot(
                index=[*REPEAT, "round"], columns="name", values="value"
            )
            if not shares.empty:
                for axes, (_, share) in zip(row, shares.reindex(columns=kinds).fillna(0).items(), strict=True):
                    _draw_rounds(axes, share, look[method])
        for axes, kind in zip(row, kinds, strict=True):
            in_pool = rows_of(pool, task=task, name=kind).groupby("method")["value"].mean().round(3)
            for method_name, level in in_pool.items():
                colour = _POOL.colour if in_pool.nunique() == 1 else look[str(method_name)].colour
                axes.axhline(level, color=colour, linestyle=_POOL.dash, linewidth=1)
        row[0].set(ylabel=f"{_two_lines(results.label(task))}\nshare of picks", ylim=(-0.04, 1.04))
    for axes, kind in zip(grid[0], kinds, strict=True):
        axes.set_title(short(kind, 24))
    add_legend(figure, [*((method, look[method]) for method in methods), ("share of the pool", _POOL)])
    return figure


def learned(results: Results) -> Figure | None:
    """A row per learned number, a column per task."""
    notes = _named(results.notes, "learned/")
    if notes.empty:
        return None
    names, tasks = in_order(notes["name"], tuple(_UNITS)), in_order(notes["task"], TASK_ORDER)
    figure, grid = _grid(len(names), len(tasks), sharey="row")
    look = looks(results)
    for row, name in zip(grid, names, strict=True):
        for axes, task in zip(row, tasks, strict=True):
            for method, own in rows_of(notes, task=task, name=name).groupby("method"):
                _draw_rounds(axes, own.set_index([*REPEAT, "round"])["value"], look[str(method)])
        row[0].set_ylabel(short(name, 24) + (f" ({_UNITS[name]})" if name in _UNITS else ""))
    for axes, task in zip(grid[0], tasks, strict=True):
        axes.set_title(_two_lines(results.label(task)))
    add_legend(figure, [(method, look[method]) for method in in_order(notes["method"], METHOD_ORDER)])
    return figure


def _named(notes: pd.DataFrame, prefix: str) -> pd.DataFrame:
    notes = notes[notes["name"].str.startswith(prefix)]
    return notes.assign(name=notes["name"].str.removeprefix(prefix))


def _grid(rows: int, columns: int, sharey: Literal["all", "row"]) -> tuple[Figure, np.ndarray]:
    figure = Figure(figsize=(max(8.8 if columns > 2 else 5.5, 1.7 * columns), 1.6 * rows + 1.1), layout="constrained")
    grid = figure.subplots(rows, columns, sharex=True, sharey=sharey, squeeze=False)
    grid[0, 0].xaxis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))
    for row in grid:
        row[0].locator_params(axis="y", nbins=4)
    for axes in grid[-1]:
        axes.set_xlabel("round")
    return figure, grid


def _draw_rounds(axes: Axes, values: pd.Series, look: Look) -> None:
    draw_band(axes, band(values.unstack("round").rename(columns=lambda index: index + 1)), look)


def _two_lines(label: str) -> str:
    return "\n(".join(short(part, 24) for part in label.split(" (", 1))
