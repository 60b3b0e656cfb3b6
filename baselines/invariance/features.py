"""Image features that are invariant to shifts, rotations and blur, each up to an extent."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

ANGLE_STEP = 5
# Blurred features keep some of the sharp image; with none, the GP could never learn fine detail.
SHARP_SHARE = 0.25
CHUNK_VALUES = 2**21


@dataclass(frozen=True)
class Extents:
    shift: int = 0  # pixels either way, wrapping round the edges
    rotation: int = 0  # degrees either way
    blur: float = 0.0  # the Gaussian's width in pixels


class Features:
    """Moves an image into the pose, within the extents, in which it best matches `template`; then blurs it.

    Images that differ only by such a move get the same features (up to interpolation, for a rotation), so any
    kernel on the features is invariant.
    A pose is a row (angle's index, pixels down, pixels right).
    """

    def __init__(self, extents: Extents, template: Tensor) -> None:
        self.extents = extents
        _, height, width = template.shape
        device = template.device
        # Smallest first, so that of equally good poses the upright one wins.
        degrees = sorted(range(-min(extents.rotation, 180 - ANGLE_STEP), extents.rotation + 1, ANGLE_STEP), key=abs)
        radians = torch.tensor(degrees, dtype=torch.float32, device=device).deg2rad()
        self._turn_back = _rotation_grids(-radians, template)
        turned = _resample(template.expand(len(degrees), -1, -1, -1), _rotation_grids(radians, template))
        self._turned, self._spectra = turned.flatten(1), torch.fft.rfft2(turned).conj().resolve_conj()
        self._half_energy = 0.5 * self._turned.square().sum(1)
        downs, rights = (_wrapped_distance(side, device) > extents.shift for side in (height, width))
        self._out_of_reach = torch.where(downs[:, None] | rights, -math.inf, 0.0)
        self._blurs = [_blur_matrix(side, extents.blur, device) for side in (height, width)] if extents.blur else []

    def __call__(self, images: Tensor, poses: Tensor | None = None) -> Tensor:
        """(n, C, H, W) -> (n, C H W + 2), differentiable for fixed `poses`, which default to the best.

        The last feature is the image's energy, its sum of squares.
        """
        pixels = aligned = self.align(images, self.poses(images) if poses is None else poses)
        if self._blurs:
            pixels = torch.lerp(self._blurs[0] @ aligned @ self._blurs[1].T, aligned, SHARP_SHARE)
        energy = images.square().sum((1, 2, 3))
        # Turning cuts off the corners and fine detail. One feature says how much was lost.
        lost = energy - aligned.square().sum((1, 2, 3)) if self.extents.rotation else torch.zeros_like(energy)
        return torch.cat([pixels.flatten(1), lost.clamp_min(1e-4).sqrt()[:, None], energy[:, None]], dim=1)

    def align(self, images: Tensor, poses: Tensor) -> Tensor:
        """Undo `poses` (n, 3): (n, C, H, W) -> (n, C, H, W)."""
        _, _, height, width = images.shape
        if self.extents.shift:
            rows = (torch.arange(height, device=images.device) + poses[:, 1:2]) % height
            columns = (torch.arange(width, device=images.device) + poses[:, 2:3]) % width
            sources = (rows[:, :, None] * width + columns[:, None]).flatten(1)[:, None]
            images = images.flatten(2).gather(2, sources.expand(-1, images.shape[1], -1)).view_as(images)
        return _resample(images, self._turn_back[poses[:, 0]]) if self.extents.rotation else images

    @torch.no_grad()
    def poses(self, images: Tensor) -> Tensor:
        """(n, C, H, W) -> (n, 3): the pose of the template that is nearest to each image."""
        if not self.extents.shift:
            angles = (images.flatten(1) @ self._turned.T - self._half_energy).argmax(1)
            return nn.functional.pad(angles[:, None], (0, 2))
        _, _, height, width = images.shape
        best = []
        for chunk in images.split(CHUNK_VALUES // self._turned.numel() + 1):
            # One inverse FFT gives the overlap at every cyclic shift.
            overlaps = torch.fft.irfft2((torch.fft.rfft2(chunk)[:, None] * self._spectra).sum(2), (height, width))
            best.append((overlaps + self._out_of_reach - self._half_energy[:, None, None]).flatten(1).argmax(1))
        flat = torch.cat(best)
        return torch.stack([flat // (height * width), flat // width % height, flat % width], dim=1)


def _rotation_grids(radians: Tensor, template: Tensor) -> Tensor:
    """(angles,) -> sampling grids (angles, H, W, 2)."""
    channels, height, width = template.shape
    cos, sin, zero = radians.cos(), radians.sin(), torch.zeros_like(radians)
    matrices = torch.stack([cos, -sin * height / width, zero, sin * width / height, cos, zero], dim=1).view(-1, 2, 3)
    return nn.functional.affine_grid(matrices, [len(radians), channels, height, width], align_corners=False)


def _resample(images: Tensor, grids: Tensor) -> Tensor:
    return nn.functional.grid_sample(images, grids, align_corners=False)


def _wrapped_distance(side: int, device: torch.device) -> Tensor:
    offsets = torch.arange(side, device=device)
    return torch.minimum(offsets, side - offsets)


def _blur_matrix(side: int, sigma: float, device: torch.device) -> Tensor:
    offsets = torch.arange(side, dtype=torch.float32, device=device)
    return (-0.5 * ((offsets[:, None] - offsets) / sigma) ** 2).softmax(1)
