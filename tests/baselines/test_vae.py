import copy

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.distributions import Bernoulli, Normal, kl_divergence

from baselines import MethodSettings, training
from baselines.training import TrainingDiverged, pretrain, rank_weights, train
from baselines.vae import VAE
from tasks import load_mnist
from tests.support import CPU, random_images


@pytest.mark.parametrize(
    ("values", "weights"), [((0.2, 0.9, 0.5, 0.1), (0.16, 0.48, 0.24, 0.12)), ((3, 1, 3, 2), (0.48, 0.12, 0.24, 0.16))]
)
def test_rank_weights_worked_by_hand(values, weights):
    np.testing.assert_allclose(rank_weights(np.array(values), offset=1), weights)


@given(st.lists(st.integers(-5, 5), min_size=1, max_size=30), st.floats(1e-3, 100))
def test_a_better_value_always_weighs_more(values, offset):
    values = np.array(values, float)
    weights = rank_weights(values, offset)
    assert weights.sum() == pytest.approx(1)
    assert (weights[:, None] > weights)[values[:, None] > values].all()


@pytest.mark.parametrize("shape", [(1, 8, 8), (3, 32, 32), (3, 64, 64), (3, 9, 128), (1, 127, 50)])
def test_any_shape_comes_back(shape, device):
    vae, images = VAE(shape, 5, device), random_images(3, shape).to(device)
    train(vae, images, np.zeros((4, 2), int), 1e-3, np.random.default_rng(0))
    assert vae.decode(vae.encode(images)).shape == images.shape


def test_the_loss_is_the_negative_elbo():
    vae, images, noise = VAE((1, 8, 8), 3, CPU), random_images(5), torch.linspace(-2, 2, 15).view(5, 3)
    mean, log_variance = vae.encoder(images).chunk(2, 1)
    posterior = Normal(mean, (log_variance / 2).exp())
    likelihood = Bernoulli(logits=vae.logits(mean + posterior.stddev * noise), validate_args=False)
    elbo = likelihood.log_prob(images).sum() - kl_divergence(posterior, Normal(0, 1)).sum()
    torch.testing.assert_close(vae.loss(images, noise)[0], -elbo / 5)


def test_training_equals_a_plain_adam_loop(device, monkeypatch):
    monkeypatch.setattr(training, "STEPS_PER_UPLOAD", 4)
    images, draws = random_images(20), np.random.default_rng(0).integers(20, size=(10, 6))
    plain = VAE((1, 8, 8), 3, CPU)
    ours, optimiser = copy.deepcopy(plain).to(device), torch.optim.Adam(plain.parameters(), 1e-3)
    train(ours, images.to(device), draws, 1e-3, np.random.default_rng(1))
    for rows, noise in zip(draws, np.random.default_rng(1).standard_normal((10, 6, 3), np.float32), strict=True):
        optimiser.zero_grad()
        plain.loss(images[rows], torch.from_numpy(noise))[0].backward()
        optimiser.step()
    torch.testing.assert_close(ours.encode(images.to(device)).cpu(), plain.encode(images), rtol=0, atol=1e-4)


def test_pretraining_reconstructs_better_than_the_mean_digit(device):
    digits = load_mnist()[0]
    vae, unseen = pretrain(digits[::2], MethodSettings(pretrain_steps=150), device), digits[1::20].to(device)
    assert (vae.decode(vae.encode(unseen)) - unseen).square().mean() < 0.7 * (unseen - unseen.mean(0)).square().mean()


def test_divergence_is_an_error():
    with pytest.raises(TrainingDiverged, match="learning_rate=10"):
        pretrain(random_images(20), MethodSettings(learning_rate=10, pretrain_steps=20), CPU)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_steps_do_not_wait_for_the_gpu():
    def watch(steps):
        for step in steps:
            torch.cuda.set_sync_debug_mode("error" if step > training.STEPS_BEFORE_CAPTURE else "default")
            yield step
        torch.cuda.set_sync_debug_mode("default")

    vae = pretrain(random_images(20), MethodSettings(pretrain_steps=20), torch.device("cuda"), watch)
    assert vae.device.type == "cuda"
