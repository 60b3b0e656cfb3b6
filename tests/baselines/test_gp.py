import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime

from baselines.acquisition import log_ei
from baselines.gp_botorch import BotorchGP
from baselines.gp_fast import FastGP
from baselines.hyperparameters import fit_hyperparameters
from baselines.scoring import Scores
from tests.baselines.oracle import botorch_log_likelihood, twin_of

D = 4
BOX = np.zeros(D), np.ones(D)


def data(count=40, seed=0):
    rng = np.random.default_rng(seed)
    points = rng.random((count, D))
    return points, 7 + 3 * np.sin(5 * points[:, 0]) * points[:, 1] + 0.1 * rng.standard_normal(count)


def fitted(backend, points, values):
    gp = backend()
    gp.fit(points, values)
    return gp


@pytest.fixture(scope="module")
def stock():
    return fitted(BotorchGP, *data())


def test_posterior_equals_a_stock_models(stock, device):
    from botorch.models import SingleTaskGP

    # This model standardises the values by itself.
    model = SingleTaskGP(torch.tensor(stock.points), torch.tensor(stock.values)[:, None])
    model.load_state_dict(model.state_dict() | stock.model.state_dict())
    points = torch.from_numpy(np.vstack([data(600, 1)[0] * 1.4 - 0.2, stock.points]))
    expected = model.posterior(points)
    for gp in (stock, twin_of(stock)):
        mean, variance = gp.posterior(points.to(device))
        assert mean.device == variance.device == device
        np.testing.assert_allclose(gp.unstandardise(mean.cpu().numpy()), expected.mean.detach()[:, 0], 0, 1e-8)
        np.testing.assert_allclose(variance.cpu() * stock.values.var(ddof=1), expected.variance.detach()[:, 0], 0, 1e-8)
        np.testing.assert_allclose(gp.mean(points.to(device)).cpu(), mean.cpu(), 0, 1e-12)


def test_the_fit_reaches_botorchs_marginal_likelihood(stock):
    fast = fitted(FastGP, *data())
    assert fast.log_likelihood == pytest.approx(botorch_log_likelihood(stock), abs=1e-4)
    np.testing.assert_allclose(fast.lengthscales, stock.lengthscales, rtol=0.02)


def test_the_fit_by_torch_equals_the_one_by_numpy(stock, device):
    by_numpy, by_torch = (fit_hyperparameters(stock.points, stock.targets, where) for where in (None, device))
    np.testing.assert_allclose(np.hstack(by_torch), np.hstack(by_numpy), rtol=1e-4)


def test_added_points_give_botorchs_posterior():
    stock = fitted(BotorchGP, *data(15))
    fast = twin_of(stock)
    for point, value in zip(*data(12, 2), strict=True):
        stock.add(point, value)
        fast.add(point, value)
    points = torch.from_numpy(data(50, 3)[0])
    torch.testing.assert_close(fast.posterior(points), stock.posterior(points), rtol=0, atol=1e-8)


def test_log_ei_and_its_gradient_equal_botorchs(stock):
    points = torch.tensor(data(60, 4)[0], requires_grad=True)
    expected = stock.acquisition()(points[:, None])
    expected.sum().backward()
    value, gradient = twin_of(stock).log_ei_and_gradient(points.detach().numpy())
    np.testing.assert_allclose(value, expected.detach(), 1e-7)
    np.testing.assert_allclose(twin_of(stock).log_ei(points.detach().numpy()), value, 1e-7)
    np.testing.assert_allclose(gradient, points.grad, 1e-5, 1e-6)


@given(st.floats(-300, 30), st.floats(0.01, 4))
def test_log_ei_derivatives(mean, variance):
    value, *slopes = log_ei(np.array([mean]), np.array([variance]), 0.0)
    numeric = approx_fprime([mean, variance], lambda x: log_ei(x[:1], x[1:], 0.0)[0][0], 1e-7)
    np.testing.assert_allclose(np.ravel(slopes), numeric, 1e-3, 1e-6 * (1 + abs(value[0])))


def test_a_proposal_is_as_good_as_botorchs_and_stays_in_its_box(stock):
    fast, rng, small = twin_of(stock), np.random.default_rng(0), (np.full(D, 0.2), np.full(D, 0.45))
    for box in (BOX, small):
        points = np.stack([fast.propose(box, rng), stock.propose(box, rng)])
        assert (points >= box[0]).all() and (points <= box[1]).all()
        ours, theirs = fast.log_ei(points)
        assert ours > theirs - 0.01


def test_botorch_follows_our_seed_alone(stock):
    proposals = []
    for global_seed in (1, 2):
        state = torch.manual_seed(global_seed).get_state()
        proposals.append(stock.propose(BOX, np.random.default_rng(0)))
        assert torch.equal(state, torch.get_rng_state())
    assert np.array_equal(*proposals)


def test_another_gpytorch_kernel(stock):
    from gpytorch.kernels import MaternKernel, ScaleKernel

    gp = fitted(lambda: BotorchGP(lambda d: ScaleKernel(MaternKernel(ard_num_dims=d))), *data())
    gp.add(np.full(D, 0.5), 8.0)
    assert isinstance(gp.model.covar_module.base_kernel, MaternKernel)
    assert gp.lengthscales[0] < gp.lengthscales[3]


@pytest.mark.parametrize("backend", [FastGP, BotorchGP])
@pytest.mark.parametrize(
    ("points", "values"),
    [
        (np.full((20, D), 0.3), np.ones(20)),
        (np.full((20, D), 0.3), np.arange(20.0)),
        (data(9)[0], np.full(9, 3.0)),
        (data(9)[0], np.full(9, 0.1)),
        (data(1)[0], np.array([3.0])),
    ],
    ids=["copies", "conflicting copies", "constant", "constant that rounds", "one point"],
)
def test_degenerate_data_still_gives_a_next_point(backend, points, values):
    gp = fitted(backend, points, values)
    gp.add(points[0], values[0])
    point = gp.propose(BOX, np.random.default_rng(0))
    assert np.isfinite(point).all()
    assert torch.stack(gp.posterior(torch.from_numpy(point[None]))).isfinite().all()
    if np.ptp(values) == 0:
        assert gp.unstandardise(np.array(1.0)) == pytest.approx(values[0] + 1)


def test_clustered_points_with_tiny_noise_match_a_direct_solve():
    points = 0.5 + 1e-3 * np.random.default_rng(0).standard_normal((1000, D))
    gp = FastGP()
    gp.points, gp.values = points[:900], points[:900, 0]
    gp.set_hyperparameters(np.full(D, 0.5), 1e-4, 0.0)
    for point in points[900:]:
        gp.add(point, point[0])
    kernel = np.exp(-0.5 * (((points[:, None] - points) / 0.5) ** 2).sum(2))
    expected = 1 - (kernel[:, :50] * np.linalg.solve(kernel + 1e-4 * np.eye(1000), kernel[:, :50])).sum(0)
    variance = gp.posterior(torch.from_numpy(points[:50]))[1]
    assert (variance >= 0).all()
    np.testing.assert_allclose(variance, expected, 0, 1e-10)


@pytest.mark.parametrize("scale", [1e6, 1e-12])
def test_the_scale_of_the_values_does_not_change_the_proposal(scale):
    points, values = data()
    plain, scaled = (fitted(FastGP, points, v).propose(BOX, np.random.default_rng(0)) for v in (values, values * scale))
    np.testing.assert_allclose(plain, scaled, atol=1e-4)


def test_the_posterior_at_250000_points_makes_no_large_tensor():
    gp, points = fitted(FastGP, *data(200)), torch.from_numpy(data(250_000, 1)[0])
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU], profile_memory=True) as profile:
        gp.posterior(points)
    # The whole cross-covariance would take 400 MB.
    assert 0 < max(event.cpu_memory_usage for event in profile.events()) < 10e6


@given(st.integers(1, 700), st.integers(0, 5))
def test_pruned_ranking_equals_the_full_one(stock, device, count, seed):
    gp, points = twin_of(stock), torch.from_numpy(data(600, seed)[0] * 3 - 1).to(device)
    mean, variance = gp.posterior(points)
    scores = (mean - variance).cpu().numpy()
    ranked = np.sort(scores)
    np.testing.assert_allclose(scores[Scores(gp, points).highest(count)], ranked[::-1][:count], 0, 1e-12)
    np.testing.assert_allclose(scores[Scores(gp, points).lowest(count)], ranked[:count], 0, 1e-12)
    assert scores[Scores(gp, points).highest(1, without=np.argsort(-scores)[:3])] == ranked[-4]
