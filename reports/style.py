"""How figures look: a colour, dash and marker per method, and the parts that figures share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from reports.formats import one_line
from reports.results import Results

RC: dict[Any, Any] = {
    "text.parse_math": False,  # a name with dollar signs stays text
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titley": 1.0,  # skips the search for a free place, which is slow
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "lines.markersize": 4.5,
    "figure.constrained_layout.hspace": 0.07,
    "figure.dpi": 170,
}


@dataclass(frozen=True)
class Look:
    colour: str
    dash: str
    marker: str

    def line(self) -> dict[str, Any]:
        return {"color": self.colour, "linestyle": self.dash, "marker": self.marker}


# Colours from Okabe and Ito's and Paul Tol's palettes. No two methods share both dash and marker, so
# lines can be told apart without colour.
_LOOKS = {
    "baseline": Look("#000000", "--", "o"),
    "naive": Look("#E69F00", "-.", "s"),
    "translate": Look("#56B4E9", ":", ">"),
    "rotate": Look("#009E73", "--", "D"),
    "gp_lcb": Look("#D55E00", "-", "^"),
    "gp_lcb_alg1": Look("#CC79A7", "-", "v"),
    "invariant": Look("#0072B2", "-", "*"),
    "turbo": Look("#882255", "-.", "P"),
    "triplet": Look("#999933", "--", "X"),
    "random": Look("#888888", ":", "x"),
    "flat": Look("#44AA99", ":", "+"),
    "gp_label": Look("#332288", ":", "1"),
    "gp_mean": Look("#661100", ":", "2"),
}
_SPARE_COLOURS = ("#117733", "#AA4499", "#EE3377", "#6699CC", "#997700", "#555555", "#33BBEE")
_SPARE_MARKERS = ("p", "h", "<", "d", "8")
_SPARE_DASHES = ("-", "--", "-.")


def looks(results: Results) -> dict[str, Look]:
    plugins = [method for method in results.methods() if method not in _LOOKS]
    spares = (_SPARE_COLOURS, _SPARE_DASHES, _SPARE_MARKERS)
    return _LOOKS | {
        method: Look(*(spare[index % len(spare)] for spare in spares)) for index, method in enumerate(plugins)
    }


def short(name: str, limit: int = 40) -> str:
    """A name that leaves room for the plot. Tables have it in full."""
    name = one_line(name)
    return name if len(name) <= limit else f"{name[: limit // 2 - 1]}…{name[-limit // 2 :]}"


def panels(count: int, across: int, width: float, height: float) -> tuple[Figure, list[Axes]]:
    """`count` panels of the given size in inches, in rows of at most `across`, with room for a legend."""
    columns, rows = min(count, across), math.ceil(count / across)
    figure = Figure(figsize=(max(width * columns, 5.5), height * rows + 0.5), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def draw_band(axes: Axes, band: pd.DataFrame, look: Look, opacity: float = 0.12) -> None:
    axes.fill_between(band.index, band["low"], band["high"], color=look.colour, alpha=opacity, linewidth=0)
    axes.plot(band.index, band["mean"], markevery=max(len(band) // 8, 1), **look.line())


def add_legend(figure: Figure, entries: Sequence[tuple[str, Look]]) -> None:
    handles = [Line2D([], [], **look.line()) for _, look in entries]
    labels = [short(name) for name, _ in entries]
    entry_inches = 0.65 + 0.07 * max(map(len, labels))
    rows = math.ceil(len(labels) / max(int(figure.get_figwidth() / entry_inches), 1))
    # The space keeps matplotlib from hiding a label that starts with an underscore.
    figure.legend(
        handles,
        [f" {label}" for label in labels],
        loc="outside lower center",
        ncols=math.ceil(len(labels) / rows),
        handlelength=3,
        handletextpad=0.2,
        columnspacing=1.2,
    )
