import math
import random
import sys

import numpy as np
import pytest
import torch

from baselines import METHODS
from benchmark import Optimizer
from benchmark.scaling import starting_rows
from tests.support import TINY, brightness, random_images

IMAGES = random_images(5)
VALUES = [brightness(image) for image in IMAGES]


def make(images=IMAGES, values=VALUES, **options):
    return Optimizer(images, values, **TINY | options)


def spend(optimizer, calls, objective=brightness):
    for _ in range(calls):
        image = optimizer.ask()
        optimizer.tell(image, objective(image))
    return optimizer


def test_it_beats_the_initial_images_in_either_direction():
    for minimize, sign in ((False, 1), (True, -1)):
        image, value = spend(make(minimize=minimize, retrain_steps=30, pretrain_steps=50), 12).best
        assert value == brightness(image)
        assert sign * value > max(sign * each for each in VALUES)


@pytest.mark.parametrize("method", METHODS)
def test_a_loaded_optimiser_goes_on_as_an_unbroken_one(tmp_path, method, device):
    unbroken = spend(make(method=method, device=device.type), 4)
    asked = unbroken.ask()
    unbroken.save(tmp_path / "saved")
    loaded = Optimizer.load(tmp_path / "saved", device=device.type)
    assert torch.equal(loaded.ask(), asked)
    assert spend(loaded, 3).history.equals(spend(unbroken, 3).history)
    assert loaded.rounds.equals(unbroken.rounds)


@pytest.mark.parametrize("budget", [6000, math.inf, np.int64(7), 0])
def test_a_saved_optimiser_opens_whatever_its_budget_was_set_to(tmp_path, budget):
    optimizer = spend(make(), 1)
    optimizer.budget = budget
    optimizer.save(tmp_path / "saved")
    loaded = Optimizer.load(tmp_path / "saved")
    assert loaded.budget == budget
    assert loaded.history.equals(optimizer.history)


def test_asking_twice_and_telling_something_else():
    optimizer = make(budget=2)
    optimizer.ask().zero_()
    assert torch.equal(optimizer.ask(), optimizer.ask()) and optimizer.ask().max() > 0
    optimizer.tell(np.full((8, 8), 255, np.uint8), torch.tensor(9.0))
    assert torch.equal(optimizer.best[0], torch.ones(1, 8, 8))
    optimizer.tell(optimizer.ask(), math.inf)
    assert optimizer.history["best"].tolist() == [max(VALUES), 9, 9]
    assert torch.equal(optimizer._driver.method.data.images[-1].cpu(), torch.ones(1, 8, 8))
    with pytest.raises(ValueError, match="budget of 2"):
        optimizer.ask()
    optimizer.budget = 3
    assert len(spend(optimizer, 1).history) == 4


def test_an_interrupted_ask_loses_nothing(monkeypatch):
    optimizer = spend(make(), 3)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("baselines.loop.Loop.propose", lambda self: (_ for _ in ()).throw(KeyboardInterrupt))
        optimizer.ask()
    assert spend(optimizer, 2).history.equals(spend(make(), 5).history)


@pytest.mark.parametrize("gp", ["fast", "botorch"])
def test_the_callers_state_is_neither_changed_nor_felt(gp):
    def state():
        generators = random.getstate(), np.random.get_state()[1].tobytes(), torch.get_rng_state().tolist()
        return (
            generators,
            torch.get_num_threads(),
            torch.get_default_dtype(),
            torch.is_grad_enabled(),
            sys.float_info.min / 2,
        )

    expected = spend(make(gp=gp), 2).history
    torch.set_num_threads(2)
    torch.set_default_dtype(torch.float64)
    try:
        with torch.inference_mode():
            before = state()
            history = spend(make(gp=gp), 2).history
            assert state() == before
    finally:
        torch.set_num_threads(1)
        torch.set_default_dtype(torch.float32)
    assert history.equals(expected)


@pytest.mark.parametrize("method", ["gp_lcb", "invariant"])
@pytest.mark.parametrize("shape", [(3, 8, 21), (3, 128, 128)])
def test_colour_and_large_images(shape, method):
    images = (random_images(2, shape) * 255).byte()
    optimizer = make(
        images,
        [1, 2],
        method=method,
        unlabelled=images.numpy().transpose(0, 2, 3, 1),
        augmentations="smooth",
        retrain_steps=1,
        batch_size=2,
    )
    assert spend(optimizer, 1).ask().shape == shape


def test_ten_thousand_labelled_images_are_capped():
    values = np.random.default_rng(0).permutation(10_000).astype(float)
    kept = values[starting_rows(values)]
    assert (len(set(kept)), kept[:250].tolist(), kept[-1]) == (500, list(range(9999, 9749, -1)), 0)
    optimizer = spend(make(random_images(10_000), values), 1)
    assert (len(optimizer._driver.method.pool.parents), optimizer.best[1]) == (100, 9999)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"images": IMAGES * 2 - 1}, r"must lie in \[0, 1\]"),
        ({"images": IMAGES * math.nan}, "NaN"),
        ({"images": IMAGES.long()}, "int64"),
        ({"images": IMAGES[0, 0]}, "shape"),
        ({"images": torch.zeros(5, 7, 8)}, "8 to 128"),
        ({"images": torch.zeros(1, 8, 8).expand(50_001, 8, 8)}, "limit at this size is 50000"),
        ({"unlabelled": torch.zeros(2, 9, 9)}, "unlabelled are"),
        ({"values": VALUES[:4]}, "4 for 5"),
        ({"values": [math.nan] * 5}, "finite value"),
        ({"budgte": 3}, "Did you mean 'budget'"),
        ({"learning_rate": 10}, "at most 0.1"),
        ({"method": "lcb"}, "unknown method"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        make(**options)
