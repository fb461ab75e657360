"""Domain randomization (Tobin et al., arXiv:1703.06907) of whole batches of images."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from addalib.models import to_pixels
from addalib.runtime import random_stream
from addalib.settings import Randomization

ON_PLAIN_ONLY = "thicken", "neighbours", "serifs"


class Images:
    """Gives the pixels of a batch of indices, randomized if there are settings for that."""

    def __init__(self, images: Tensor, settings: Randomization | None = None) -> None:
        self.images, self.settings = images, settings
        self.plain = bool(settings) and has_plain_background(images)

    def __call__(self, batch: Tensor) -> Tensor:
        pixels = to_pixels(self.images.index_select(0, batch))
        return randomize(pixels, self.settings, self.plain) if self.settings else pixels


def randomized_samples(
    images: np.ndarray, settings: Randomization, count: int = 12
) -> dict[str, np.ndarray]:
    """Some of the images as they are given, and three random draws of them."""
    shown = torch.linspace(0, len(images) - 1, min(count, len(images))).long()
    rows, draw = {"as given": images[shown.numpy()]}, Images(torch.tensor(images), settings)
    with random_stream(torch.device("cpu"), "samples"):
        for number in (1, 2, 3):
            rows[f"draw {number}"] = (255 * draw(shown).permute(0, 2, 3, 1)).round().byte().numpy()
    return rows


def has_plain_background(images: Tensor) -> bool:
    """Whether, in a typical image, over a quarter of the pixels have the border's very shade."""
    pixels = to_pixels(images[:: max(1, len(images) // 500)])
    return bool((_stretched(_ink(pixels)) < 0.02).float().mean((1, 2, 3)).median() > 0.25)


def randomize(pixels: Tensor, settings: Randomization, plain: bool) -> Tensor:
    """Pixels in [0, 1], in and out. Only on a plain background can strokes be told from it."""
    with torch.autocast(pixels.device.type, enabled=False):
        x = _reshaped(pixels, settings, plain)
        x = _repainted(x, settings)
        x = torch.where(_chance(x, settings.share), x, pixels)
    return x.permute(0, 2, 3, 1).contiguous().permute(0, 3, 1, 2)  # channels-last


def _reshaped(pixels: Tensor, settings: Randomization, plain: bool) -> Tensor:
    grid = _grid(pixels, settings)
    if not plain:
        return F.grid_sample(pixels, grid, padding_mode="border", align_corners=False)
    background = _background(pixels)
    strokes = pixels - background
    for end in (-1, 1) if settings.serifs else ():
        strokes = _stronger(strokes, _serif(strokes, end) * _chance(pixels, settings.serifs))
    if settings.thicken:
        wide = _stronger(F.max_pool2d(strokes, 3, 1, 1), -F.max_pool2d(-strokes, 3, 1, 1))
        strokes = strokes.lerp(wide, _chance(pixels, settings.thicken) * _up_to(pixels, 1))
    x = F.grid_sample(strokes, grid, align_corners=False)
    for side in (-1, 1) if settings.neighbours else ():
        beside = grid.clone()
        beside[..., :1] += side * (1.15 + _up_to(x, 0.4))  # the image runs from -1 to 1
        other = F.grid_sample(strokes.roll(side, 0), beside, align_corners=False)
        x = _stronger(x, other * _chance(x, settings.neighbours))
    return x + background


def _serif(strokes: Tensor, end: int) -> Tensor:
    """A short stroke in any direction from the top or the foot, as printed digits have."""
    ink, side = _stretched(strokes.abs().amax(1, keepdim=True)), strokes.shape[-1]
    across = torch.linspace(0, 1, side, device=strokes.device)
    down = across[:, None]
    start = (
        ((ink > 0.8) * (2 + end * down + 0.03 * torch.rand_like(ink))).flatten(2).argmax(2, True)
    )
    shade = strokes.flatten(2).gather(2, start.expand(-1, strokes.shape[1], 1))[..., None]
    dx, dy = across - across[start % side, None], down - across[start // side, None]
    angle = _up_to(ink, 2 * torch.pi)
    along, aside = dx * angle.cos() + dy * angle.sin(), dy * angle.cos() - dx * angle.sin()
    beyond = along - along.clamp(min=0).minimum(0.08 + _up_to(ink, 0.17))
    return shade * (0.5 + side * (0.04 - beyond.hypot(aside))).clamp(0, 1)


def _grid(x: Tensor, settings: Randomization) -> Tensor:
    """Where each pixel of the new image comes from."""
    limits = settings.rotation, settings.shear, settings.scale, *[2 * settings.shift] * 2
    angle, shear, scale, across, down = (_within(x, limit).flatten() for limit in limits)
    cos, sin = angle.cos() * scale.exp(), angle.sin() * scale.exp()
    widen = 1 / (1 - _up_to(x, settings.squeeze).flatten())
    top = (cos + shear * sin) * widen, (shear * cos - sin) * widen, across
    matrices = torch.stack([*top, sin, cos, down], 1).view(-1, 2, 3)
    grid = F.affine_grid(matrices, list(x.shape), align_corners=False)
    return grid + 2 * settings.warp * _smooth(x, 2).permute(0, 2, 3, 1) if settings.warp else grid


def _repainted(x: Tensor, settings: Randomization) -> Tensor:
    x = x.lerp(_blurred(x), _up_to(x, settings.blur))
    low, high = x.amin((1, 2, 3), keepdim=True), x.amax((1, 2, 3), keepdim=True)
    x = x + (high - low) * _up_to(x, settings.background) * _smooth(x, x.shape[1])
    x = x + (high - low) * _up_to(x, settings.noise) * torch.randn_like(x)
    if settings.cutout:
        places = torch.linspace(0, 1, x.shape[-1], device=x.device)
        rows, columns = ((places - _up_to(x, 1)).abs() < settings.cutout / 2 for _ in range(2))
        x = torch.where(rows.mT & columns, x.mean((2, 3), keepdim=True), x)
    fade = _up_to(x, settings.fade)
    x = (low + (high - low) * _stretched(x)) * (1 - fade) + fade * _up_to(x, 1)
    return torch.where(_chance(x, settings.invert), 1 - x, x).clamp(0, 1)


def _blurred(x: Tensor) -> Tensor:
    for _ in range(2):  # two boxes come close to a Gaussian
        x = F.pad(x, (1, 1, 1, 1), "replicate")
        x = x[..., :-2] + x[..., 1:-1] + x[..., 2:]
        x = (x[..., :-2, :] + x[..., 1:-1, :] + x[..., 2:, :]) / 9
    return x


def _smooth(x: Tensor, channels: int) -> Tensor:
    """Slowly varying values from -1 to 1."""
    knots = 2 * torch.rand(len(x), channels, 4, 4, device=x.device) - 1
    return F.interpolate(knots, x.shape[2:], mode="bilinear", align_corners=True)


def _background(x: Tensor) -> Tensor:
    border = torch.cat([x[..., 0], x[..., -1], x[..., 0, :], x[..., -1, :]], 2)
    return border.sort(2).values[..., border.shape[2] // 2, None, None]


def _ink(x: Tensor) -> Tensor:
    return (x - _background(x)).abs()


def _stronger(first: Tensor, second: Tensor) -> Tensor:
    return torch.where(first.abs() >= second.abs(), first, second)


def _stretched(x: Tensor) -> Tensor:
    x = x - x.amin((1, 2, 3), keepdim=True)
    return x / x.amax((1, 2, 3), keepdim=True).clamp(min=1e-6)


def _up_to(x: Tensor, limit: float) -> Tensor:
    """One value for each image of the batch."""
    return limit * torch.rand(len(x), 1, 1, 1, device=x.device)


def _within(x: Tensor, limit: float) -> Tensor:
    return _up_to(x, 2 * limit) - limit


def _chance(x: Tensor, chance: float) -> Tensor:
    return _up_to(x, 1) < chance
