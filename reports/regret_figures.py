"""Regret as optimisation proceeds, and the leaderboard."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from reports.results import REPEAT, Results, headline_measure, rows_of
from reports.statistics import band, interval
from reports.style import Look, add_legend, draw_band, looks, panels, short

_BARS = 4
_LOG_BEYOND = 30  # the ratio of largest to smallest regret at which a linear axis hides the end


def regret_curves(trace: pd.DataFrame, by_queries: bool) -> pd.DataFrame:
    """A row per run and a column per step. A query's step includes the other calls that follow it."""
    queries = trace.assign(query=trace["kind"] == "query").groupby(REPEAT)["query"].cumsum()
    steps = trace.assign(step=queries if by_queries else trace["call"])
    return steps.groupby([*REPEAT, "step"])["regret"].min().unstack("step")


def regret(
    results: Results, tasks: Sequence[str] | None = None, methods: Sequence[str] | None = None, by_queries: bool = False
) -> Figure | None:
    """A panel per task. `tasks` and `methods` default to all."""
    wanted = [method for method in results.methods() if methods is None or method in methods]
    shown = {
        task: present
        for task in results.tasks
        if (tasks is None or task in tasks) and (present := [m for m in results.methods(task) if m in wanted])
    }
    if not shown:
        return None
    figure, all_axes = panels(len(shown), across=2, width=4.4, height=3.1)
    look = looks(results)
    for axes, (task, present) in zip(all_axes, shown.items(), strict=True):
        traces = rows_of(results.traces, task=task)
        bands = [band(regret_curves(rows_of(traces, method=method), by_queries)) for method in present]
        scale = _scale_regret(axes, pd.concat(bands)["mean"].to_numpy())
        for index, (method, each) in enumerate(zip(present, bands, strict=True)):
            if scale == "linear":
                draw_band(axes, each, look[method], opacity=0.12 if len(present) <= 6 else 0.07)
            else:
                _draw_bars(axes, each, look[method], offset=(index + 1) / len(present))
        axes.set(title=short(results.label(task), 50), xlabel="BO queries" if by_queries else "objective calls")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
        axes.set_ylabel("regret" if scale == "linear" else "regret (log scale)")
        axes.grid(axis="y", alpha=0.25)
    drawn = {method for present in shown.values() for method in present}
    add_legend(figure, [(method, look[method]) for method in wanted if method in drawn])
    return figure


def leaderboard(results: Results) -> Figure:
    tallest = max(len(results.methods(task)) for task in results.tasks)
    figure, all_axes = panels(len(results.tasks), across=2, width=4.4, height=0.9 + 0.15 * tallest)
    look = looks(results)
    for axes, task in zip(all_axes, results.tasks, strict=True):
        measure = headline_measure(task)
        scores = {method: interval(results.scores(task, method, measure)) for method in results.methods(task)}
        methods = sorted(scores, key=lambda method: scores[method].mean)
        for row, method in enumerate(methods):
            score, colour = scores[method], look[method].colour
            axes.plot([score.low, score.high], [row, row], color=colour)
            axes.plot(score.mean, row, color=colour, marker=look[method].marker, markersize=6)
        axes.set_yticks(range(len(methods)), [short(method, 24) for method in methods])
        axes.set(title=short(results.label(task), 50), xlabel=measure.replace("_", " "))
        axes.set_ylim(len(methods) - 0.5, -0.5)
        if scores[methods[0]].mean >= 0 > axes.get_xlim()[0]:
            axes.set_xlim(left=-0.02 * axes.get_xlim()[1])  # an interval may reach below zero; regret cannot
        axes.locator_params(axis="x", nbins=5)
        axes.grid(axis="x", alpha=0.25)
    return figure


def _draw_bars(axes: Axes, curve: pd.DataFrame, look: Look, offset: float) -> None:
    """Intervals as a few staggered bars. On a log axis, bands that reach zero would flood the panel."""
    steps = np.unique(((np.arange(_BARS) + offset) / _BARS * (len(curve) - 1)).round().astype(int))
    marked = curve.iloc[steps]
    low = marked["low"].clip(lower=axes.get_ylim()[0])
    axes.vlines(marked.index, low, marked["high"], color=look.colour, linewidth=0.8, alpha=0.6)
    axes.plot(curve.index, curve["mean"], markevery=steps.tolist(), **look.line())


def _scale_regret(axes: Axes, means: np.ndarray) -> str:
    """Choose the axis's scale and return it. The means set the limits, since an interval may dwarf them."""
    positive = means[means > 0]
    if not len(positive) or positive.max() < _LOG_BEYOND * positive.min():
        if margin := np.ptp(means) / 6:
            axes.set_ylim(means.min() - margin, means.max() + margin)
        return "linear"
    if len(positive) == len(means):
        axes.set_yscale("log")
        axes.set_ylim(positive.min() / 3, positive.max() * 2)
    else:
        axes.set_yscale("symlog", linthresh=10 ** np.ceil(np.log10(positive.min())))
        axes.set_ylim(means.min(), positive.max() * 2)
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_locator(NullLocator())
    return axes.get_yscale()
