import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from baselines import AUGMENTATIONS, MethodSettings
from baselines.augmentations import blur, chosen_kinds, rotate, shift
from baselines.pool import BATCH_VALUES, AugmentationPool
from baselines.vae import VAE
from tests.support import random_images


def test_the_pool_has_the_protocols_counts():
    pool = AugmentationPool(random_images(100, (1, 28, 28)), AUGMENTATIONS)
    assert [len(pool.entries_of(kind)) for kind in pool.kinds] == [22400, 1700, 800]
    assert len(AUGMENTATIONS["translate"](32, 32)) == 224
    assert len(AUGMENTATIONS["translate"](8, 12)) == 5 * 7 - 1


def test_transforms_equal_scipys(device):
    images = random_images(2, (3, 12, 16))
    pixels = images.numpy()
    turn = {"axes": (2, 3), "reshape": False, "order": 1, "mode": "grid-constant"}
    for ours, expected in [
        (shift(images.to(device), 2, -3), ndimage.shift(pixels, (0, 0, 2, -3), order=0)),
        (rotate(images.to(device), 40), ndimage.rotate(pixels, 40, **turn)),
        (blur(images.to(device), 1.0), ndimage.gaussian_filter(pixels, (0, 0, 1, 1), mode="mirror", truncate=3)),
    ]:
        np.testing.assert_allclose(ours.cpu(), expected, atol=1e-3)


def test_noise_is_one_image_at_39_scales():
    kinds = chosen_kinds(AUGMENTATIONS, MethodSettings(smoothing="noise", augmentations="smooth"))
    noisy = torch.cat(list(AugmentationPool(torch.zeros(1, 1, 8, 8), kinds).batches()))
    scales = torch.arange(1, 40).view(-1, 1, 1, 1)
    torch.testing.assert_close(noisy, (noisy[0] * scales).clamp_max(1))
    assert 0.04 < noisy[0].max() <= 0.05


@given(st.integers(8, 20), st.integers(8, 20), st.integers(0, 99))
def test_picked_entries_are_the_streamed_ones(device, height, width, seed):
    pool = AugmentationPool(random_images(3, (3, height, width), seed).to(device), AUGMENTATIONS)
    everything, picks = torch.cat(list(pool.batches())), np.random.default_rng(seed).integers(len(pool), size=30)
    assert len(everything) == len(pool)
    assert 0 <= everything.min() <= everything.max() <= 1
    torch.testing.assert_close(pool.images(picks), everything[picks], rtol=0, atol=1e-3)


def test_the_pool_is_encoded_in_order_across_uneven_batches(device, monkeypatch):
    pool = AugmentationPool(random_images(3).to(device), AUGMENTATIONS)
    monkeypatch.setitem(BATCH_VALUES, device.type, 5 * pool.parents.numel())
    vae = VAE((1, 8, 8), 4, device)
    assert [len(batch) for batch in pool.batches()] == [15] * 9 + [12]
    torch.testing.assert_close(pool.encode(vae), vae.encode(pool.images(np.arange(len(pool)))), rtol=0, atol=1e-4)


def test_shares():
    pool = AugmentationPool(random_images(2), AUGMENTATIONS)
    shares = pool.shares(np.append(pool.entries_of("rotate")[:3], pool.entries_of("smooth")[-1]))
    assert [shares[f"picked/{kind}"] for kind in pool.kinds] == [0, 0.75, 0.25]
    assert shares["pool/translate"] == pytest.approx(24 / 49)
