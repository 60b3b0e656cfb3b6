import itertools

import numpy as np
import pytest
import torch

from baselines import AUGMENTATIONS, METHODS, Method, Notes, Proposal
from benchmark.contract import ContractError, check_contract
from benchmark.driver import Recipe
from benchmark.run import pretrained_weights, run
from tasks import TASKS, Task, TaskContext
from tests.support import CPU, TINY, random_images, write_images

TOY = Task("toy", random_images(20), lambda images: images.double().mean((1, 2, 3)), True, 0.0)


@pytest.fixture(scope="module", params=TASKS)
def task(request, tmp_path_factory):
    faces = tmp_path_factory.mktemp("faces")
    write_images(faces, 12)
    return TASKS[request.param](TaskContext(initial=8, celeba=faces, celeba_size=12))


@pytest.mark.parametrize("method", METHODS)
def test_every_method_on_every_task(task, method, device):
    check_contract(METHODS[method], task, device.type, budget=3, **TINY | {"retrain_every": 2, "initial": 4})


def test_the_botorch_back_end(device):
    check_contract(METHODS["gp_lcb"], TOY, device.type, gp="botorch", budget=2, **TINY)


def proposing(image):
    return type("Broken", (Method,), {"ask": lambda self: Proposal(image()), "tell": lambda self, value: None})


@pytest.mark.parametrize(
    ("image", "rule"),
    [
        (lambda: torch.full((1, 8, 8), 1.5), "outside"),
        (lambda: torch.full((1, 8, 8), torch.nan), "NaN"),
        (lambda: torch.zeros(8, 8), "shape"),
        (lambda: np.zeros((1, 8, 8)), "must return Proposal"),
        (lambda count=itertools.count(1): torch.full((1, 8, 8), 1 / next(count)), "same seed"),  # noqa: B008
    ],
)
def test_a_broken_method_is_caught(image, rule):
    with pytest.raises(ContractError, match=rule):
        check_contract(proposing(image), TOY)


def test_a_broken_task_is_caught():
    method = proposing(lambda: torch.rand(1, 8, 8))
    with pytest.raises(ContractError, match="optimum"):
        check_contract(method, Task("t", TOY.pool, TOY.objective, True, optimum=0.9))
    with pytest.raises(ContractError, match="one value each"):
        check_contract(method, Task("t", TOY.pool, torch.mean, True, optimum=0))


def run_toy(method, objective, minimize, budget=7):
    recipe = Recipe(method, method.Settings(budget=budget, **TINY), AUGMENTATIONS, 0, minimize)
    return run(recipe, objective, TOY.pool[:5], pretrained_weights(TOY.pool, recipe.settings, CPU), CPU)


@pytest.mark.parametrize("name", ["gp_lcb", "invariant"])
def test_minimising_the_negation_is_maximising(name):
    up = run_toy(METHODS[name], TOY.objective, minimize=False)
    down = run_toy(METHODS[name], lambda images: -TOY.objective(images), minimize=True)
    assert np.array_equal(up.values, -down.values)
    assert np.array_equal(up.images["best"], down.images["best"])


def test_probes_are_evaluated_but_neither_charged_nor_shown_and_failures_are_never_best():
    told = []
    levels = iter([0.9, 0.05, 0.2, 0.7])

    class Scripted(Method):
        def ask(self):
            return Proposal(torch.full((1, 8, 8), next(levels)))

        def tell(self, value):
            told.append(value)

        def notes(self):
            return Notes({"told": len(told)}, probes={"black": torch.zeros(2, 1, 8, 8)})

    def objective(images):
        values = TOY.objective(images)
        return torch.where((values > 0) & (values < 0.1), -torch.inf, values)

    trace = run_toy(Scripted, objective, minimize=True, budget=4)
    np.testing.assert_allclose(told, [-0.9, np.nan, -0.2, -0.7], atol=1e-6)
    np.testing.assert_allclose(trace.values, [TOY.objective(TOY.pool[:5]).min(), 0.9, np.nan, 0.2, 0.7], atol=1e-6)
    assert trace.rounds == [{"call": 0, "numbers": {"told": 3}}, {"call": 3, "numbers": {"told": 4}}]
    assert {name: values.tolist() for name, values in trace.probes.items()} == {"0/black": [0, 0], "1/black": [0, 0]}
    assert (trace.images["best"] == 51).all()
