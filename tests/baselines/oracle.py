"""Moves between the two GP back ends, so that BoTorch can judge the fast one."""

from baselines.gp_botorch import ExactMarginalLogLikelihood
from baselines.gp_fast import FastGP


def twin_of(stock):
    """A fast GP with the data and hyperparameters of a fitted BotorchGP."""
    fast, model = FastGP(), stock.model
    fast.points, fast.values = stock.points, stock.values
    fast.set_hyperparameters(
        stock.lengthscales.copy(), model.likelihood.noise.item(), model.mean_module.constant.item()
    )
    return fast


def botorch_log_likelihood(stock):
    model = stock.model.train()
    value = ExactMarginalLogLikelihood(model.likelihood, model)(model(*model.train_inputs), model.train_targets)
    model.eval()
    return value.item()
