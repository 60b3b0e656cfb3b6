"""The list of figures, and their rendering."""

import io
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import matplotlib.style
from matplotlib.figure import Figure

from reports import image_figures, regret_figures, round_figures
from reports.results import CELEBA, CLASSIFIER, NORM, PAPER_METHODS, Results
from reports.style import RC

_BANDS = "Lines are means; bands and bars are 95% t intervals over the splits' means, cut off at the axes."
_QUERIES = "gp_lcb_alg1 also spends objective calls on augmentations, which this axis does not count."
_mnist = partial(regret_figures.regret, tasks=(NORM, CLASSIFIER), methods=PAPER_METHODS)
_celeba = partial(regret_figures.regret, tasks=(CELEBA,), methods=PAPER_METHODS)


@dataclass(frozen=True)
class Drawing:
    draw: Callable[[Results], Figure | None]  # None if the results hold nothing for it
    title: str
    caption: str


FIGURES = {
    "figure1": Drawing(_mnist, "Figure 1", f"Regret of the paper's methods on the MNIST tasks. {_BANDS}"),
    "figure1-queries": Drawing(partial(_mnist, by_queries=True), "Figure 1, against BO queries", _QUERIES),
    "figure2": Drawing(
        round_figures.separation,
        "Figure 2",
        f"True values on {NORM} of the augmentations that the GP scored highest and lowest: early, midway "
        "and late, pooled over runs.",
    ),
    "figure3": Drawing(
        image_figures.top_augmentations,
        "Figure 3",
        "The top-scored augmentations at the start, middle and end of a run, beside the task's reference.",
    ),
    "figure4": Drawing(_celeba, "Figure 4", f"Regret of the paper's methods on CelebA-Norm. {_BANDS}"),
    "figure4-queries": Drawing(partial(_celeba, by_queries=True), "Figure 4, against BO queries", _QUERIES),
    "regret": Drawing(regret_figures.regret, "Every method on every task", _BANDS),
    "leaderboard": Drawing(regret_figures.leaderboard, "Leaderboard", "Means and 95% intervals, best first."),
    "picks": Drawing(
        round_figures.picks,
        "Kinds of augmentation picked",
        "Each kind's share of a round's picks, against its share of the pool. naive, translate and rotate "
        f"pick in fixed shares and are left out. {_BANDS}",
    ),
    "learned": Drawing(round_figures.learned, "Learned invariances", _BANDS),
    "best-images": Drawing(
        image_figures.best_images,
        "Best images",
        "The best image of each method's first run, by split and seed, with that run's final regret.",
    ),
}


def render(results: Results, names: Iterable[str]) -> dict[str, bytes]:
    """The PNG and PDF, by file name, of each named figure that the results allow."""
    files = {}
    with matplotlib.style.context(["default", RC]):  # whatever the user's matplotlibrc says
        for name in names:
            if figure := FIGURES[name].draw(results):
                files[f"{name}.png"] = _save(figure, "png", {})
                figure.set_layout_engine(None)  # the layout stands, and costs as much as the drawing
                files[f"{name}.pdf"] = _save(figure, "pdf", {"CreationDate": None})
    return files


def _save(figure: Figure, form: str, metadata: dict[str, None]) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format=form, metadata=metadata)
    return content.getvalue()
