import numpy as np
import pytest

from reports import image_figures, regret_figures, round_figures
from reports.results import METHOD_ORDER
from reports.style import looks
from tests.reports.made_up import grid, record, results_of, with_everything


def test_queries_leave_out_evaluated_augmentations():
    kinds = ["initial", "query", "augmentation", "query", "augmentation"]
    traces = results_of([record(kinds=kinds, values=np.array([9.0, 8, 7, 6, 5]))]).traces
    assert regret_figures.regret_curves(traces, by_queries=False).iloc[0].tolist() == [9, 8, 7, 6, 5]
    assert regret_figures.regret_curves(traces, by_queries=True).iloc[0].tolist() == [9, 7, 5]


@pytest.mark.parametrize(("final", "scale"), [(2.0, "linear"), (1e-4, "log"), (0.0, "linear")])
def test_the_axis_is_logarithmic_where_regret_nears_zero(final, scale):
    axes = regret_figures.regret(results_of(grid("baseline", [final, 3 * final]))).axes[0]
    assert axes.get_yscale() == scale
    assert axes.lines[0].get_ydata() == pytest.approx([2 * final + 1, 2 * final, 2 * final])


def test_a_log_axis_keeps_a_regret_of_zero_in_view():
    axes = regret_figures.regret(results_of([record(values=np.array([1, 1e-4, 0]))])).axes[0]
    assert (axes.get_yscale(), axes.get_ylim()[0]) == ("symlog", 0)


def test_the_legend_keeps_every_name():
    figure = regret_figures.regret(results_of([record(method="_mine"), record()]))
    assert [text.get_text().strip() for text in figure.legends[0].get_texts()] == ["baseline", "_mine"]


def test_methods_differ_in_colour_and_without_it():
    methods = [*METHOD_ORDER, *"abcde"]
    look = looks(results_of([record(method=method) for method in methods]))
    assert len({look[method].colour for method in methods}) == len(methods)
    assert len({(look[method].dash, look[method].marker) for method in methods}) == len(methods)


@pytest.mark.parametrize(("rounds", "expected"), [(range(10), [0, 5, 9]), ([1, 0, 1], [0, 1]), ([], [])])
def test_stages(rounds, expected):
    assert round_figures.stages(rounds) == expected


def test_picks_are_drawn_against_the_pool():
    figure = round_figures.picks(results_of([with_everything(record(method="mine"))]))
    drawn = {axes.get_title(): [line.get_ydata()[0] for line in axes.lines] for axes in figure.axes}
    assert drawn == {"translate": [0.25, 0.9], "rotate": [0.75, 0.1]}


def test_densities_have_unit_area_even_if_all_values_are_equal():
    probes = {"0/highest": np.full(3, 2.0), "0/lowest": np.full(3, 2.0)}
    patches = round_figures.separation(results_of([record(method="gp_lcb", probes=probes)])).axes[0].patches
    areas = [patch.get_data().values @ np.diff(patch.get_data().edges) for patch in patches]
    assert areas == pytest.approx([1, 1])


@pytest.mark.parametrize("channels", [1, 3])
def test_the_best_image_stands_beside_the_reference(channels):
    run = with_everything(record(), channels)
    sheet = image_figures.best_images(results_of([run])).axes[0].images[0].get_array()
    assert (sheet[1:9, 1:7] == np.moveaxis(run.images["reference"][0], 0, -1)).all()
    assert (sheet[1:9, 9:15] == np.moveaxis(run.images["best"][0], 0, -1)).all()
