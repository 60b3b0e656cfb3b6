"""Latent-space optimisation with weighted retraining: the loop that the methods share."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from baselines.gp import GP, Box
from baselines.gp_fast import FastGP
from baselines.method import Method, Notes, Proposal, Setup
from baselines.training import Penalty, rank_weights, train


@dataclass(frozen=True)
class Labelled:
    images: Tensor  # (n, C, H, W)
    values: np.ndarray  # (n,), higher is better

    def __add__(self, other: "Labelled") -> "Labelled":
        return Labelled(torch.cat([self.images, other.images]), np.append(self.values, other.values))

    def plus(self, image: Tensor, value: float) -> "Labelled":
        return self + Labelled(image[None], np.array([value]))

    def empty(self) -> "Labelled":
        return Labelled(self.images[:0], self.values[:0])


class Loop(Method):
    """Weighted retraining alone (Tripp et al., 2020).

    Other methods override one or two of the steps below; the paper's override `extra`.
    """

    proposal: Proposal  # the last one
    point: np.ndarray  # (d,): where in the unit cube it was decoded from

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.data = Labelled(setup.images, setup.values)
        self.gp = self.make_gp()
        self.calls = 0
        self.round_notes = Notes()
        self._last_query_failed = False

    def ask(self) -> Proposal:
        calls_in_round = self.calls % self.settings.retrain_every
        if calls_in_round == 0:
            self.round_notes = Notes()
            self.retrain(self.data + self.extra())
            self.start_search()
        elif calls_in_round % self.settings.refit_every == 0:
            self.refit()
        self.proposal = self.propose()
        return self.proposal

    def tell(self, value: float) -> None:
        self.calls += 1
        if self.proposal.kind == "query":
            self._last_query_failed = not math.isfinite(value)
        if math.isfinite(value):
            self.observe(value)

    def amend(self, image: Tensor) -> None:
        self.proposal = Proposal(image, self.proposal.kind)
        # The GP takes the image at the proposed point or at its own encoding, whichever decodes closer to it.
        points = np.stack([self.point, self.encode(image[None])[0]])
        self.point = points[int((self.decode(points) - image).flatten(1).norm(dim=1).argmin())]

    def notes(self) -> Notes:
        return self.round_notes

    # The steps

    def make_gp(self) -> GP:
        if self.settings.gp == "botorch":
            from baselines.gp_botorch import BotorchGP  # slow to import, and seldom needed

            return BotorchGP()
        return FastGP(self.device)

    def extra(self) -> Labelled:
        """What joins the data in the VAE's training set, for this round only."""
        return self.data.empty()

    def weights(self, values: np.ndarray) -> np.ndarray:
        return rank_weights(values, self.settings.rank_k * len(values))

    def penalty(self, values: np.ndarray) -> Penalty | None:
        """A term to add to the VAE's loss, given the training set's values."""
        return None

    def retrain(self, training: Labelled) -> None:
        size = (self.settings.retrain_steps, self.settings.batch_size)
        draws = self.rng.choice(len(training.values), size, p=self.weights(training.values))
        train(self.vae, training.images, draws, self.settings.learning_rate, self.rng, self.penalty(training.values))

    def start_search(self) -> None:
        """The latent space has changed: encode the data again and fit the GP."""
        self.gp.fit(self.encode(self.data.images), self.data.values)

    def refit(self) -> None:
        self.gp.fit(self.gp.points, self.gp.values)

    def box(self) -> Box:
        """The part of the unit cube to search."""
        return np.zeros(self.settings.latent_dim), np.ones(self.settings.latent_dim)

    def next_point(self) -> np.ndarray:
        return self.gp.propose(self.box(), self.rng)

    def propose(self) -> Proposal:
        # A failed call teaches the GP nothing, so it would propose the same point again.
        self.point = self.prior_draw() if self._last_query_failed else self.next_point()
        return Proposal(self.decode(self.point[None])[0])

    def observe(self, value: float) -> None:
        self.data = self.data.plus(self.proposal.image, value)
        self.gp.add(self.point, value)

    # Between images and the unit cube, which stands for the latent box

    def to_cube(self, latents: Tensor) -> Tensor:
        return latents.double() / (2 * self.settings.bound) + 0.5

    def from_cube(self, points: Tensor) -> Tensor:
        return (points - 0.5) * (2 * self.settings.bound)

    def encode(self, images: Tensor) -> np.ndarray:
        """(n, C, H, W) -> (n, d)"""
        return self.to_cube(self.vae.encode(images)).cpu().numpy()

    def decode(self, points: np.ndarray) -> Tensor:
        """(n, d) -> (n, C, H, W)"""
        return self.vae.decode(self.from_cube(torch.from_numpy(points)))

    def prior_draw(self) -> np.ndarray:
        return self.to_cube(torch.from_numpy(self.rng.standard_normal(self.settings.latent_dim))).numpy()
