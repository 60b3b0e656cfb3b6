import itertools
import math

import numpy as np
import pytest
import torch

from baselines import METHODS
from baselines.methods.triplet import soft_triplet_loss
from baselines.methods.turbo import TrustRegion
from tests.support import brightness, build_method, drive, random_images


def training_sets(method):
    seen, retrain = [], method.retrain
    method.retrain = lambda training: (seen.append(training), retrain(training))
    return seen


def pool_scores(method):
    """By the plain route: every image, every variance."""
    images = torch.cat(list(method.pool.batches()))
    mean, variance = method.gp.posterior(torch.from_numpy(method.encode(images)))
    return images, mean.numpy(), variance.numpy()


@pytest.mark.parametrize("name", METHODS)
def test_no_tensor_is_made_without_a_device(name):
    drive(build_method(name), 1)  # torch imports parts of itself on first use
    images = random_images(6, (3, 40, 40) if name == "baseline" else (1, 8, 8))
    with torch.device("meta"):
        proposals = drive(build_method(name, images=images, retrain_every=2), 3)
    assert {proposal.image.device.type for proposal in proposals} == {"cpu"}


def test_queries_join_the_training_set_with_their_values():
    method = build_method("naive")
    seen = training_sets(method)
    proposals = drive(method, 7)
    assert [len(training.values) for training in seen] == [26, 29, 32]
    assert torch.equal(seen[2].images[6:12], torch.stack([proposal.image for proposal in proposals[:6]]))
    assert seen[2].values[:12].tolist() == [brightness(image) for image in seen[2].images[:12]]


def test_the_gp_takes_a_query_where_it_was_decoded_from_and_is_refitted_on_schedule():
    method = build_method("baseline", retrain_every=5)
    sizes, fit = [], method.gp.fit
    method.gp.fit = lambda points, values: (sizes.append(len(values)), fit(points, values))
    last = drive(method, 8)[-1]
    assert sizes == [6, 8, 10, 11, 13]
    assert torch.equal(method.decode(method.gp.points[-1:])[0], last.image)


def test_retraining_draws_by_rank_weight(monkeypatch):
    draws = []
    monkeypatch.setattr("baselines.loop.train", lambda vae, images, rows, *rest: draws.append(rows))
    build_method("baseline", images=random_images(4), values=[0.2, 0.9, 0.5, 0.1], rank_k=0.25, retrain_steps=999).ask()
    np.testing.assert_allclose(np.bincount(draws[0].ravel()) / draws[0].size, (0.16, 0.48, 0.24, 0.12), atol=0.01)


@pytest.mark.parametrize(("name", "shares"), [("translate", [1, 0, 0]), ("rotate", [0, 1, 0]), ("naive", [1 / 3] * 3)])
def test_copies_carry_their_parents_value(name, shares):
    images = torch.tensor([0.2, 0.5, 0.9]).view(3, 1, 1, 1).expand(3, 1, 8, 8)
    method = build_method(name, images=images, values=[2, 5, 9], keep=30)
    extra = method.extra()
    np.testing.assert_allclose(extra.images.amax((1, 2, 3)) * 10, extra.values, atol=1e-3)
    assert [method.notes().numbers[f"picked/{kind}"] for kind in method.pool.kinds] == pytest.approx(shares)


def test_naive_gives_each_kind_a_third_of_the_weight():
    method = build_method("naive", keep=3000, rank_k=0.01)
    method.labelled = lambda picks, values: (picks, values)
    picks, values = method.extra()
    weights = method.weights(values)
    shares = [weights[np.isin(picks, method.pool.entries_of(kind))].sum() for kind in method.pool.kinds]
    assert shares == pytest.approx([1 / 3] * 3, abs=0.05)


@pytest.mark.parametrize("name", ["gp_lcb", "gp_lcb_alg1"])
def test_a_failed_query_is_not_proposed_again(name):
    method, values = build_method(name, retrain_every=9, refit_every=9), iter([math.nan, 0.0, 0.0])
    first, second, *_ = (each.image for each in drive(method, 3, lambda image: next(values)) if each.kind == "query")
    assert (first - second).abs().max() > 0.05


@pytest.mark.parametrize(("name", "variance_weight"), [("gp_lcb", 1), ("gp_mean", 0)])
def test_the_highest_scores_are_kept_and_labelled_with_the_mean(name, variance_weight):
    method = build_method(name)
    drive(method, 3)
    images, mean, variance = pool_scores(method)
    ranked = np.argsort(variance_weight * variance - mean)
    extra, values = method.extra(), method.data.values
    torch.testing.assert_close(extra.images, images[ranked[:20]])
    np.testing.assert_allclose(extra.values, values.mean() + values.std(ddof=1) * mean[ranked[:20]], atol=1e-6)
    torch.testing.assert_close(method.notes().images["top"], images[ranked[:8]])
    assert (method.notes().probes["lowest"] - images[ranked[-1]]).abs().amax((1, 2, 3)).min() < 1e-6


def test_gp_label_picks_as_the_pool_is_made_up():
    method = build_method("gp_label", keep=200)
    extra = method.extra()
    expected = method.gp.unstandardise(method.gp.mean(torch.from_numpy(method.encode(extra.images))).numpy())
    np.testing.assert_allclose(extra.values, expected, atol=1e-6)
    assert method.notes().numbers["picked/rotate"] == pytest.approx(17 / 49, abs=0.06)


def test_algorithm_1_evaluates_the_best_unused_augmentation_for_the_vae_alone():
    method = build_method("gp_lcb_alg1", retrain_every=4)
    seen = training_sets(method)
    proposals = drive(method, 3)
    images, mean, variance = pool_scores(method)
    best_unused = next(entry for entry in np.argsort(variance - mean) if entry != method.used[0])
    expected = method.vae.decode(method.vae.encode(images[best_unused][None]))[0]
    proposals += drive(method, 6)
    torch.testing.assert_close(proposals[3].image, expected)
    assert [proposal.kind for proposal in proposals] == ["query", "augmentation"] * 4 + ["query"]
    assert len(method.gp.values) == 6 + 5
    assert len(set(method.used)) == 4
    assert torch.equal(seen[2].images[-4:], torch.stack([proposal.image for proposal in proposals[1::2]]))
    assert seen[2].values[-4:].tolist() == [brightness(proposal.image) for proposal in proposals[1::2]]


def test_flat_has_gp_lcbs_offset():
    values = np.arange(100.0)
    weights = build_method("flat", keep=3000).weights(values)
    assert weights[-1] / weights[-2] == pytest.approx((3.1 + 1) / 3.1)
    assert build_method("baseline").weights(values)[-1] == pytest.approx(0.67, abs=0.005)


def test_random_draws_from_the_prior():
    method = build_method("random")
    latents = (np.array([method.next_point() for _ in range(2000)]) - 0.5) * 12
    assert (latents.mean(), latents.std()) == pytest.approx((0, 1), abs=0.05)


@pytest.mark.parametrize("name", ["baseline", "gp_lcb_alg1", "turbo", "invariant"])
def test_failed_calls_are_never_fitted(name):
    method, values = build_method(name), itertools.cycle([math.nan, 0.1, math.nan])
    drive(method, 7, lambda image: next(values))
    assert np.isfinite(method.data.values).all()
    assert method.calls == 7
    assert len(getattr(method, "model", method.gp).values) == len(method.data.values) <= 8


@pytest.mark.parametrize("name", METHODS)
def test_one_initial_point_and_a_constant_objective(name):
    proposals = drive(build_method(name, images=random_images(1), values=[3]), 5, lambda image: 3.0)
    assert len(torch.stack([proposal.image for proposal in proposals]).unique(dim=0)) > 2


def test_an_amended_image_is_the_one_that_is_learned_from():
    method = build_method("baseline")
    slightly_off = (method.ask().image * 255).round() / 255
    point = method.point
    method.amend(slightly_off)
    method.tell(1.0)
    assert torch.equal(method.data.images[-1], slightly_off)
    assert np.array_equal(method.gp.points[-1], point)


def test_the_trust_region_grows_shrinks_and_restarts():
    region = TrustRegion(failures_to_shrink=4)

    def side_after(outcomes):
        for outcome in outcomes:
            region.update(outcome == "+")
        return region.side

    assert side_after("++-++---") == 0.8
    assert side_after("+++") == 1.6
    assert side_after("+++") == 1.6
    assert side_after("----" * 7) == 1.6 / 128
    assert side_after("----") == 0.8


def test_the_trust_region_follows_the_lengthscales_and_the_best_point():
    lower, upper = TrustRegion(4, side=0.2).box(np.array([0.5, 0.9]), np.array([1.0, 4.0]))
    np.testing.assert_allclose([lower, upper], [[0.45, 0.7], [0.55, 1.0]])
    method = build_method("turbo")
    method.region.side = 0.01
    drive(method, 3)
    method.ask()
    best = method.encode(method.data.images[method.data.values.argmax()][None])[0]
    np.testing.assert_allclose(np.mean(method.box(), axis=0), best, atol=1e-6)
    assert np.abs(method.point - best).max() < 0.1


def test_the_triplet_loss_equals_a_sum_over_triplets():
    rng = np.random.default_rng(0)
    latents, values = rng.standard_normal((9, 3)), rng.random(9) * 0.4
    terms = []
    for a, p, n in itertools.permutations(range(9), 3):
        near, far = abs(values[a] - values[p]), abs(values[a] - values[n])
        if near < 0.1 <= far:
            margin = np.linalg.norm(latents[a] - latents[p]) - np.linalg.norm(latents[a] - latents[n])
            weight = math.tanh((0.1 - near) / 0.1) / math.tanh(1) * math.tanh((far - 0.1) / 0.1) / math.tanh(9)
            terms.append(math.log1p(math.exp(margin)) * weight)
    assert soft_triplet_loss(torch.tensor(latents), torch.tensor(values), 0.1, 0.05) == pytest.approx(np.mean(terms))


def test_the_triplet_loss_is_all_that_sets_triplet_apart():
    cases = [("baseline", {}), ("triplet", {"triplet_weight": 0}), ("triplet", {})]
    values = [0, 0.01, 0.02, 0.98, 0.99, 1]
    plain, off, on = (build_method(name, values=values, **changes).ask().image for name, changes in cases)
    assert torch.equal(plain, off)
    assert not torch.equal(plain, on)
