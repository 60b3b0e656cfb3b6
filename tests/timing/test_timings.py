"""On real MNIST encodings in 20 dimensions. Stock BoTorch runs on the device that the case names."""

import timeit
from functools import cache, partial

import numpy as np
import pytest
import torch

from baselines import AUGMENTATIONS, METHODS, MethodSettings, training
from baselines.gp_botorch import BotorchGP
from baselines.gp_fast import FastGP
from baselines.hyperparameters import fit_hyperparameters
from baselines.pool import AugmentationPool
from baselines.scoring import Scores
from baselines.vae import VAE
from benchmark.driver import Recipe
from benchmark.run import pretrained_weights, run
from tasks import TASKS, TaskContext
from tests.baselines.oracle import botorch_log_likelihood, twin_of

TASK = TASKS["mnist-norm"](TaskContext())
SIZES = pytest.mark.parametrize("size", [200, 1300])
BOX = np.zeros(20), np.ones(20)
KEEP = 3000


@cache
def weights(device):
    return pretrained_weights(TASK.pool, MethodSettings(), device)


def vae(device):
    return VAE((1, 28, 28), 20, device).load_weights(weights(device))


def pool(device, parents=100):
    return AugmentationPool(TASK.initial_images(0, parents).to(device), AUGMENTATIONS)


def cube(latents):
    return latents.double() / 12 + 0.5


@cache
def data(device, size):
    images = TASK.initial_images(0, size)
    return cube(vae(device).encode(images.to(device))).cpu().numpy(), -TASK.objective(images).numpy()


def fitted(gp, device, size):
    gp.fit(*data(device, size))
    return gp


@cache
def stock_gp(device, size):
    """Fitted, and at whichever chunk size predicts fastest on this machine."""
    stock, points = fitted(BotorchGP(device=device), device, size), cube(pool(device).encode(vae(device)))[:8192]

    def seconds(chunk):
        stock.chunk = chunk
        return min(timeit.repeat(lambda: stock.posterior(points)[0].cpu(), number=1, repeat=2))

    stock.chunk = min((128, 256, 512, 1024, 2048, 4096, 8192)[: 4 if device.type == "cpu" else None], key=seconds)
    return stock


@SIZES
def test_posterior(race, device, size):
    stock, points = stock_gp(device, size), cube(pool(device).encode(vae(device)))
    yardstick = {f"BoTorch, chunks of {stock.chunk}": partial(stock.posterior, points)}
    ours, theirs = race(f"posterior at 24,900, n={size}", partial(twin_of(stock).posterior, points), yardstick)
    torch.testing.assert_close(ours, theirs, rtol=0, atol=1e-8)


@SIZES
def test_scoring(race, device, size):
    stock, model, augmentations = stock_gp(device, size), vae(device), pool(device)
    fast, batches = twin_of(stock), list(augmentations.batches())

    def ours():
        return Scores(fast, cube(augmentations.encode(model))).highest(KEEP)

    def theirs():
        mean, variance = stock.posterior(cube(augmentations.encode(model)))
        return (mean - variance).topk(KEEP).indices.tolist()

    yardsticks = {"BoTorch": theirs, "the encoder alone": lambda: [model.encode(batch) for batch in batches]}
    picks, expected, _ = race(f"scoring, n={size}", ours, yardsticks, rounds=7)
    assert set(picks) == set(expected)


def test_scoring_ten_times_the_pool(race, device):
    fast, model, small = twin_of(stock_gp(device, 200)), vae(device), pool(device)
    large = AugmentationPool(small.parents.repeat(10, 1, 1, 1), AUGMENTATIONS)

    def best_mean(augmentations):
        scores = Scores(fast, cube(augmentations.encode(model)))
        return scores.means[scores.highest(KEEP)[0]]

    yardstick = {"ten times the pool": partial(best_mean, large)}
    ours, theirs = race("scoring, n=200", partial(best_mean, small), yardstick, rounds=3)
    assert ours == pytest.approx(theirs, abs=1e-3)


@SIZES
def test_fit(race, device, size):
    stock_gp(device, 200)  # BoTorch's first use is slow
    yardstick = {"BoTorch": lambda: fitted(BotorchGP(device=device), device, size)}
    rounds = 3 if size == 200 else 1
    fast, stock = race(f"fit, n={size}", lambda: fitted(FastGP(device), device, size), yardstick, rounds, warm_up=False)
    assert fast.log_likelihood > botorch_log_likelihood(stock) - 1e-3


@SIZES
def test_proposal(race, device, size):
    stock, rng = stock_gp(device, size), np.random.default_rng(0)
    fast, ours, theirs = twin_of(stock), [], []
    yardstick = {"BoTorch": lambda: theirs.append(stock.propose(BOX, rng))}
    race(f"proposal, n={size}", lambda: ours.append(fast.propose(BOX, rng)), yardstick, rounds=9)
    assert fast.log_ei(np.array(ours)).mean() > fast.log_ei(np.array(theirs)).mean() - 0.01


@pytest.mark.parametrize("size", [200, 400, 1300])
def test_fit_on_the_host_and_on_the_gpu(race, device, size):
    if device.type != "cuda":
        pytest.skip("needs a GPU")
    points, values = data(device, size)
    fit = partial(fit_hyperparameters, points, (values - values.mean()) / values.std())
    fit(device)
    ours, theirs = race(f"our fit on the GPU, n={size}", partial(fit, device), {"ours on the host": fit}, 1, False)
    assert ours[-1] == pytest.approx(theirs[-1], abs=1e-3)


def test_cuda_graphs(race, device, monkeypatch):
    if device.type != "cuda":
        pytest.skip("graphs need a GPU")
    images, draws = TASK.pool.to(device), np.random.default_rng(0).integers(4999, size=(200, 32))

    def retrain(model, steps_before_capture):
        monkeypatch.setattr(training, "STEPS_BEFORE_CAPTURE", steps_before_capture)
        training.train(model, images, draws, 1e-3, np.random.default_rng(0))
        return model.encode(images[:100])

    ours = partial(retrain, vae(device), training.STEPS_BEFORE_CAPTURE)
    torch.testing.assert_close(*race("200 VAE steps", ours, {"no CUDA graph": partial(retrain, vae(device), -1)}))


def test_whole_run(race, device):
    stock_gp(device, 200)

    def standard(gp):
        recipe = Recipe(METHODS["gp_lcb"], MethodSettings(gp=gp), AUGMENTATIONS, 0, TASK.minimize)
        return run(recipe, TASK.objective, TASK.initial_images(0, 100), weights(device), device)

    yardstick = {"gp=botorch": partial(standard, "botorch")}
    ours, theirs = race("a standard run of gp_lcb", partial(standard, "fast"), yardstick, rounds=1, warm_up=False)
    # The fits differ within their tolerance, which reorders near-ties among the first picks and so changes the
    # retraining. Only those picks can agree closely; the ends agree as two seeds do.
    assert ours.rounds[0]["numbers"] == pytest.approx(theirs.rounds[0]["numbers"], abs=0.01)
    assert np.array_equal(ours.images["0/top"][0], theirs.images["0/top"][0])
    assert ours.values.min() == pytest.approx(theirs.values.min(), abs=1.5)
