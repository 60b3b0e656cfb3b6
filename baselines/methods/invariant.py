import copy
import math
from dataclasses import asdict

import numpy as np
import torch
from torch import Tensor

from baselines.acquisition import ascend, candidates, log_ei
from baselines.augmented import Augmenting
from baselines.gp import spread
from baselines.invariance.gp import InvariantGP
from baselines.loop import Labelled
from baselines.method import Setup

DRAWS, RESTARTS = 32, 2  # for each of the two ways to start a climb
EVALUATIONS = 25
STEP_UNIT = 0.25  # of the unit cube
PATIENCE = 3  # calls that follow up an improvement before any explores
LEAST_IMPROVEMENT = 0.01  # standard deviations of the values
MOST_EXPLORATION = 0.8
REFINED_SHARE, REFINING_STEPS, REFINING_STEP = 0.1, 10, 0.02  # the step is a root mean square over the pixels
IMAGES_JUDGED_AT_ONCE = 500


class Invariant(Augmenting):
    """Ours: a GP on the decoded image, whose marginal likelihood learns invariance to shifts, rotations and blur."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.model = InvariantGP()
        self.calls_since_improving = PATIENCE

    def extra(self) -> Labelled:
        """The better half of a sample of the pool, by this GP's score; the very best are refined first."""
        if self.calls == 0:
            self.start_search()
        keep = self.settings.keep
        entries = self.rng.permutation(len(self.pool))[: 2 * keep]
        images = self.pool.images(entries)
        means, variances = self.judge(images)
        ranked = np.argsort(variances - means, kind="stable")
        self.note_extremes(entries[ranked[:keep]], entries[ranked[-keep:]])
        self.round_notes.numbers |= self.pool.shares(entries[ranked[:keep]])
        images, means = images[torch.from_numpy(ranked[:keep]).to(self.device)], means[ranked[:keep]]
        top = math.ceil(REFINED_SHARE * len(images))
        images[:top] = self.refine(images[:top])
        means[:top] = self.judge(images[:top])[0]
        return Labelled(images, self.model.warp.inverse(means))

    def judge(self, images: Tensor) -> np.ndarray:
        """Posterior means and variances `(2, n)` of images (n, C, H, W), at their encodings."""
        chunks = images.split(IMAGES_JUDGED_AT_ONCE)
        predictions = (self.model.predict(self.model.features(chunk.cpu()), self.encode(chunk)) for chunk in chunks)
        return np.hstack([[each.mean, each.variance] for each in predictions])

    def refine(self, images: Tensor) -> Tensor:
        """Move the pixels up the posterior mean, which teaches the decoder detail that no image in the pool has."""
        points, images = self.encode(images), images.cpu()
        poses, step = self.model.features.poses(images), REFINING_STEP * math.sqrt(images[0].numel())
        for _ in range(REFINING_STEPS):
            pixels = images.clone().requires_grad_()
            features = self.model.features(pixels, poses)
            by_features, _ = self.model.pull_back(
                self.model.predict(features, points), np.ones(len(points)), np.zeros(len(points))
            )
            (slope,) = torch.autograd.grad(features, pixels, by_features)
            slope *= torch.where(slope > 0, images < 1, images > 0)  # a pixel at its limit takes none of the step
            images = (images + step * torch.nn.functional.normalize(slope.flatten(1)).view_as(slope)).clamp(0, 1)
        return images.to(self.device)

    def start_search(self) -> None:
        # A proposal takes dozens of small passes through the decoder, each of which would wait for a shared GPU.
        self.host_vae = copy.deepcopy(self.vae).cpu().requires_grad_(False)
        self.model.fit(self.data.images.cpu(), self.encode(self.data.images), self.data.values, search_extents=True)
        learned = asdict(self.model.extents) | {"image_share": self.model.image_share}
        self.round_notes.numbers |= {f"learned/{name}": value for name, value in learned.items()}

    def refit(self) -> None:
        self.model.fit(self.model.images, self.model.points, self.model.values, search_extents=False)

    def observe(self, value: float) -> None:
        gain = (value - self.data.values.max()) / spread(self.data.values)
        self.calls_since_improving = 0 if gain > LEAST_IMPROVEMENT else self.calls_since_improving + 1
        self.data = self.data.plus(self.proposal.image, value)
        self.model.add(self.proposal.image.cpu(), self.point, value)
        if gain > 1:  # the warp and the variances were fitted to values of another scale
            self.refit()

    def next_point(self) -> np.ndarray:
        # A GP that cannot predict its own data would keep polishing a plateau, so it is trusted as far as it can.
        distrust = min(2 * self.model.unexplained, MOST_EXPLORATION)
        if self.calls_since_improving >= PATIENCE and self.rng.random() < distrust:
            return self.rng.uniform(*self.box())
        draws = candidates(self.model.points, self.model.values, self.box(), DRAWS, self.rng)
        starts = np.vstack([each[np.argsort(-self.log_ei(each))[:RESTARTS]] for each in draws])
        poses = self.model.features.poses(self.decode_on_host(torch.from_numpy(starts)))
        units = np.full(starts.shape[1], STEP_UNIT)
        points, _ = ascend(
            lambda points: self.log_ei_and_gradient(points, poses), starts, self.box(), EVALUATIONS, units
        )
        # A climb keeps its first pose, so the ends are compared in the poses that they really have.
        return points[self.log_ei(points).argmax()]

    def decode_on_host(self, points: Tensor) -> Tensor:
        """(k, d) -> (k, C, H, W), differentiable."""
        return self.host_vae.logits(self.from_cube(points).float()).sigmoid()

    def log_ei(self, points: np.ndarray) -> np.ndarray:
        prediction = self.model.predict(self.model.features(self.decode_on_host(torch.from_numpy(points))), points)
        return log_ei(prediction.mean, prediction.variance, self.model.targets.max())[0]

    def log_ei_and_gradient(self, points: np.ndarray, poses: Tensor) -> tuple[np.ndarray, np.ndarray]:
        """(k, d) -> (k,), (k, d), through the decoder."""
        cube = torch.from_numpy(points).requires_grad_()
        features = self.model.features(self.decode_on_host(cube), poses)
        prediction = self.model.predict(features, points)
        value, *slopes = log_ei(prediction.mean, prediction.variance, self.model.targets.max())
        by_features, by_points = self.model.pull_back(prediction, *slopes)
        return value, by_points + torch.autograd.grad(features, cube, by_features)[0].numpy()
