import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.stats import multivariate_normal

from baselines.augmentations import rotate
from baselines.invariance.features import Extents, Features
from baselines.invariance.marginal import Evidence, Warp
from tasks import TASKS, TaskContext, load_mnist
from tests.support import build_method, drive

DIGITS = load_mnist()[0][7::25]


@pytest.fixture(scope="module")
def learned():
    """The extents learned on each task from the same 200 digits, a third of them shifted and a third turned."""
    rng, images = np.random.default_rng(0), DIGITS.clone()
    for row in range(0, 198, 3):
        images[row] = images[row].roll(rng.integers(28, size=2).tolist(), (1, 2))
        images[row + 1] = rotate(images[row + 1][None], rng.uniform(0, 360))[0]
    notes = {}
    for name in ("mnist-norm", "mnist-shift", "mnist-rotation"):
        values = -TASKS[name](TaskContext()).objective(images)
        method = build_method("invariant", images=images, values=values.numpy())
        method.ask()
        notes[name] = method.notes().numbers
    return notes


def test_shift_invariance_is_learned_where_it_holds(learned):
    assert learned["mnist-shift"]["learned/shift"] > learned["mnist-norm"]["learned/shift"] == 0


def test_rotation_invariance_is_learned_where_it_holds(learned):
    assert learned["mnist-rotation"]["learned/rotation"] > learned["mnist-norm"]["learned/rotation"] == 0


def test_the_mix_follows_what_the_values_depend_on(learned):
    method = build_method("invariant", images=DIGITS[:60])
    points = np.random.default_rng(0).random((60, 3))
    method.model.fit(DIGITS[:60], points, np.sin(6 * points[:, 0]), search_extents=True)
    assert method.model.image_share < 0.1 < 0.9 < learned["mnist-norm"]["learned/image_share"]


@given(st.integers(0, 27), st.integers(0, 27), st.integers(0, 3))
def test_features_ignore_moves_within_the_extents(down, right, quarter_turns):
    images = DIGITS[::40]
    for extents, moved in [
        (Extents(shift=14, blur=1.0), images.roll((down, right), (2, 3))),
        (Extents(rotation=180), images.rot90(quarter_turns, (2, 3))),
        (Extents(shift=14, rotation=180), images.rot90(quarter_turns, (2, 3)).roll((down, right), (2, 3))),
    ]:
        features = Features(extents, DIGITS[199])
        torch.testing.assert_close(features(moved), features(images), rtol=0, atol=1e-3)


def test_features_tell_apart_moves_beyond_the_extents():
    features, image = Features(Extents(shift=2), DIGITS[0]), DIGITS[:1]
    assert torch.equal(features(image.roll(2, 3))[:, :-1], features(image)[:, :-1])
    assert (features(image.roll(4, 3)) - features(image)).norm() > 1


@given(st.floats(0.05, 50))
def test_the_warp_rises_and_inverts(offset):
    warp, values = Warp.of(np.array([1.0, 2, 5]), offset), np.linspace(-10, 20, 40)
    assert (np.diff(warp(values)) > 0).all()
    np.testing.assert_allclose(warp.inverse(warp(values)), values, atol=1e-6)


def test_the_loss_is_the_density_of_the_values_and_has_the_right_gradient():
    rng = np.random.default_rng(0)
    features, points, values = rng.standard_normal((12, 5)), rng.random((12, 2)), rng.random(12)
    evidence = Evidence(features, points, values)

    def expected(parameters):
        image, width, energy, latent, noise, offset, *lengthscales = np.exp(parameters[:-1])
        rbf = [np.exp(-0.5 * ((x[:, None] - x) ** 2).sum(2)) for x in (features[:, :4] / width, points / lengthscales)]
        covariance = image * rbf[0] + latent * rbf[1] + energy * np.outer(*[features[:, 4]] * 2) + noise * np.eye(12)
        warp = Warp.of(values, offset)
        density = multivariate_normal(np.full(12, warp(values).mean() + parameters[-1]), covariance).logpdf(
            warp(values)
        )
        jacobian = np.log((warp(values + 1e-6) - warp(values - 1e-6)) / 2e-6).sum()
        prior = ((parameters - evidence.prior_means())[:-1] / [2, 1.5, 2, 3, 3, 2, 1, 1]) ** 2
        return (0.5 * prior.sum() - density - jacobian) / 12

    first, second = rng.normal(-0.5, 0.5, (2, 9))
    assert evidence.loss(first)[0] - evidence.loss(second)[0] == pytest.approx(expected(first) - expected(second))
    np.testing.assert_allclose(evidence.loss(first)[1], approx_fprime(first, lambda x: evidence.loss(x)[0]), atol=1e-5)


def test_the_acquisitions_gradient_passes_through_the_decoder(device):
    method = build_method("invariant", device, images=DIGITS[::10], values=DIGITS[::10, 0, 9:15].mean((1, 2)))
    drive(method, 2)
    point = np.array([[0.3, 0.6, 0.8]])
    poses = method.model.features.poses(method.decode(point).cpu())
    steps = 1e-3 * np.eye(3)
    numeric = (method.log_ei(point + steps) - method.log_ei(point - steps)) / 2e-3
    gradient = method.log_ei_and_gradient(point, poses)[1][0]
    assert np.linalg.norm(gradient - numeric) < 0.05 * np.linalg.norm(numeric)


def test_a_learned_invariance_labels_a_moved_image_as_its_parent():
    task = TASKS["mnist-shift"](TaskContext())
    shifts = np.random.default_rng(1).integers(28, size=(120, 2)).tolist()
    images = torch.stack([image.roll(shift, (1, 2)) for image, shift in zip(DIGITS[80:], shifts, strict=True)])
    values = -task.objective(images).numpy()
    method = build_method("invariant", images=images, values=values)
    extra = method.extra()
    labels = method.model.warp.inverse(method.judge(images.roll((5, 9), (2, 3)))[0])
    assert np.abs(labels - values).mean() < 0.2 * values.std()
    assert np.median(extra.values) > np.median(values)


def test_refining_raises_the_posterior_mean():
    task = TASKS["mnist-norm"](TaskContext())
    method = build_method("invariant", images=DIGITS[::2], values=-task.objective(DIGITS[::2]))
    method.start_search()
    refined = method.refine(DIGITS[1::20])
    assert 0 <= refined.min() <= refined.max() <= 1
    assert (method.judge(refined)[0] > method.judge(DIGITS[1::20])[0]).all()
    assert (task.objective(refined) < task.objective(DIGITS[1::20])).all()


def test_adding_points_equals_factorising_anew():
    method = build_method("invariant", images=DIGITS[::10], retrain_every=9, refit_every=9)
    drive(method, 4)
    extended = method.judge(DIGITS[1::20])
    method.model._factorise()
    method.model._solve()
    np.testing.assert_allclose(extended, method.judge(DIGITS[1::20]), atol=1e-6)
