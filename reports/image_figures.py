"""Figures made of images: the top-scored augmentations, and each method's best find."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from reports.results import PAPER_TASKS, READINGS, Results
from reports.round_figures import stages
from reports.style import panels, short

_BEST_PER_ROW = 14


def top_augmentations(results: Results) -> Figure | None:
    """A panel per task and reading of GP_LCB, with a row of images per stage."""
    shown = [
        (task, method, pictures, rounds)
        for task in PAPER_TASKS
        for method in READINGS
        if (pictures := results.pictures.get((task, method)))
        and (rounds := stages(int(n.split("/")[0]) for n in pictures.images if n.endswith("/top")))
    ]
    if not shown:
        return None
    figure, all_axes = panels(len(shown), across=2, width=4.4, height=1.9)
    for axes, (task, method, pictures, rounds) in zip(all_axes, shown, strict=True):
        reference = list(pictures.images.get("reference", []))
        rows = [[*reference, *pictures.images[f"{index}/top"]] for index in rounds]
        ranks = range(1, max(map(len, rows)) - len(reference) + 1)
        columns = ["ref."] * len(reference) + [str(rank) for rank in ranks]
        _draw_sheet(axes, rows, columns, [f"round {index + 1}" for index in rounds])
        run = f"split {pictures.split}, seed {pictures.seed}"
        axes.set_title(f"{short(results.label(task), 50)}\n{method}, {run}", fontsize=9)
        axes.set_xlabel("rank by score")
    return figure


def best_images(results: Results) -> Figure | None:
    """A strip per task: the reference, then each method's best image with its regret."""
    strips = []
    for task in results.tasks:
        reference, found = [], []
        for method in results.methods(task):
            pictures = results.pictures.get((task, method))
            if pictures and "best" in pictures.images:
                regret = results.scores(task, method)[pictures.split, pictures.seed]
                found.append((f"{short(method, 12)}\n{regret:.3g}", pictures.images["best"][0]))
                reference = [("reference", image) for image in pictures.images.get("reference", [])]
        tiles = reference + found
        strips += [(task, tiles[at : at + _BEST_PER_ROW]) for at in range(0, len(tiles), _BEST_PER_ROW)]
    if not strips:
        return None
    widest = max(len(tiles) for _, tiles in strips)
    figure, all_axes = panels(len(strips), across=1, width=0.7 * widest, height=1.25)
    for axes, (task, tiles) in zip(all_axes, strips, strict=True):
        _draw_sheet(axes, [[image for _, image in tiles]], [label for label, _ in tiles], [])
        axes.set_xlim(-0.5, widest - 0.5)
        axes.set_title(short(results.label(task), 50), loc="left")
        axes.tick_params(labelsize=7.5)
    return figure


def _draw_sheet(axes: Axes, rows: list[list[np.ndarray]], columns: list[str], row_labels: list[str]) -> None:
    """Tile (C, H, W) images as one picture: an Axes for each would take most of the report's time."""
    _, height, width = next(image for row in rows for image in row).shape
    sheet = np.full((len(rows), height + 2, len(columns), width + 2, 3), 255, np.uint8)
    for y, row in enumerate(rows):
        for x, image in enumerate(row):
            sheet[y, 1:-1, x, 1:-1] = np.moveaxis(image if len(image) == 3 else image[:1], 0, -1)
    axes.imshow(
        sheet.reshape(len(rows) * (height + 2), -1, 3),
        extent=(-0.5, len(columns) - 0.5, len(rows) - 0.5, -0.5),
        aspect=height / width,
        interpolation="none",
    )
    axes.set_xticks(range(len(columns)), columns)
    axes.set_yticks(range(len(row_labels)), row_labels)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
