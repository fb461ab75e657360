"""Three small domains that need no download. They are not the paper's data."""

from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from addalib.data.readers import Labelled

_FONTS = (
    *("DejaVuSans", "DejaVuSans-Bold", "DejaVuSans-Oblique", "DejaVuSansMono-Bold"),
    *("DejaVuSerif", "DejaVuSerif-Bold", "STIXGeneral", "STIXGeneralBol", "STIXGeneralBolIta"),
    *("cmb10", "cmss10", "cmtt10"),
)
_CANVAS = 48
_TRAIN, _TEST = 2000, 500


def make(name: str) -> tuple[Labelled, Labelled]:
    """The training split and the test split."""
    if name == "handwritten":
        images, labels = _handwritten()
    else:
        draw = {"printed": _printed, "street": _street}[name]
        random = np.random.default_rng(list(name.encode()))
        labels = np.arange(_TRAIN + _TEST) % 10
        images = np.stack([np.asarray(draw(int(digit), random)) for digit in labels])
    return (images[:-_TEST], labels[:-_TEST]), (images[-_TEST:], labels[-_TEST:])


def _handwritten() -> Labelled:
    """Scikit-learn's copy of the UCI optical digits (Alpaydin and Kaynak): 8x8, in 17 greys."""
    from sklearn.datasets import load_digits

    digits = load_digits()
    return np.round(digits.images * 255 / 16).astype(np.uint8), digits.target


def _printed(digit: int, random: np.random.Generator, neighbours: bool = False) -> Image.Image:
    """White on black."""
    font = _font(random.choice(_FONTS), int(random.integers(52, 64)))
    canvas = Image.new("L", (3 * _CANVAS, 3 * _CANVAS))
    centre = 1.5 * _CANVAS + random.uniform(-2, 2, size=2)
    places = {0: digit}
    if neighbours:
        places |= {side: int(random.integers(10)) for side in (-1, 1) if random.random() < 0.6}
    for side, shown in places.items():
        left, top, right, bottom = font.getbbox(str(shown))
        x = centre[0] + side * 1.05 * font.getlength("0") - (left + right) / 2
        ImageDraw.Draw(canvas).text((x, centre[1] - (top + bottom) / 2), str(shown), 255, font)
    tilted = canvas.rotate(random.uniform(-10, 10), Image.Resampling.BILINEAR)
    return tilted.crop((_CANVAS, _CANVAS, 2 * _CANVAS, 2 * _CANVAS))


def _street(digit: int, random: np.random.Generator) -> Image.Image:
    """Like a lit house number: light paint on a darker wall, with neighbours, blur and noise."""
    blur = ImageFilter.GaussianBlur(random.uniform(0.5, 1.8))
    ink = np.asarray(_printed(digit, random, neighbours=True).filter(blur))[..., None] / 255
    wall = random.uniform(90, 170, size=3)
    paint = wall + random.uniform(25, 75, size=3)
    pixels = wall + ink * (paint - wall) + random.normal(0, 6, size=(_CANVAS, _CANVAS, 3))
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


@cache
def _font(name: str, size: int) -> ImageFont.FreeTypeFont:
    from matplotlib import get_data_path

    return ImageFont.truetype(Path(get_data_path(), "fonts", "ttf", f"{name}.ttf"), size)
