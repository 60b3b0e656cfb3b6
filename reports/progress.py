"""The progress plot of a user's own experiment."""

from pathlib import Path

import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from reports.style import RC, panels

COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00")


def plot_progress(history: pd.DataFrame, rounds: pd.DataFrame, path: Path) -> None:
    """`history` has `call`, `value` and `best`; `rounds` may have `picked/KIND` and `pool/KIND`."""
    kinds = [column.removeprefix("picked/") for column in rounds if column.startswith("picked/")]
    with matplotlib.rc_context(RC):
        figure, axes = panels(2 if kinds else 1, across=2, width=4.6, height=3)
        _draw_calls(axes[0], history)
        if kinds:
            _draw_picks(axes[1], rounds, kinds)
        for panel in axes:
            panel.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
            panel.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)
        figure.savefig(path)


def _draw_calls(axes: Axes, history: pd.DataFrame) -> None:
    axes.plot(history["call"], history["value"], ".", color="#999999", label="each call")
    axes.step(history["call"], history["best"], where="post", color="black", label="best so far")
    if len(failed := history["call"][history["value"].isna()]):
        axes.plot(
            failed, [0.03] * len(failed), "x", color="#D55E00", transform=axes.get_xaxis_transform(), label="failed"
        )
    axes.set(xlabel="Objective calls after the initial images", ylabel="Value")


def _draw_picks(axes: Axes, rounds: pd.DataFrame, kinds: list[str]) -> None:
    for index, kind in enumerate(kinds):
        colour = COLOURS[index % len(COLOURS)]
        axes.plot(rounds.index, rounds[f"picked/{kind}"], marker="os^Dv"[index % 5], color=colour, label=f" {kind}")
        if f"pool/{kind}" in rounds:
            axes.axhline(rounds[f"pool/{kind}"].mean(), color=colour, linestyle=":")
    axes.set(xlabel="Round", ylabel="Share of picks (dotted: of the pool)", ylim=(-0.03, 1.03))
