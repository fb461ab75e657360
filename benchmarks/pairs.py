"""The trial suite's source and target pairs, drawn from training images with fixed seeds.

Methods are developed on `PAIRS`. `UNSEEN` has other targets, and is scored only at the end.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from PIL import Image

import addalib
from addalib.data.cache import data_folder

FOLDERS = {"fonts": "chars74k/fonts", "scenes": "chars74k/scenes"}
FOLDERS |= {"photos": "pacs/photo", "cartoons": "pacs/cartoon"}
COLOUR = addalib.ImageFormat(colour=True)
Change = Callable[[np.ndarray, np.random.Generator], np.ndarray]


def tinted(colour: tuple[int, int, int]) -> Change:
    return lambda image, _: (image * (np.array(colour) / 255)).astype(np.uint8)


def turned(image: np.ndarray, _: np.random.Generator) -> np.ndarray:
    ground = tuple(np.median(image[0], 0).astype(int).tolist())
    return np.asarray(
        Image.fromarray(image).rotate(25, Image.Resampling.BILINEAR, fillcolor=ground)
    )


def marked(image: np.ndarray, random: np.random.Generator) -> np.ndarray:
    row, column, image = random.integers(1, 6), random.integers(22, 25), image.copy()
    image[row : row + 3, column : column + 3] = image.max((0, 1))
    return image


def unchanged(image: np.ndarray, _: np.random.Generator) -> np.ndarray:
    return image


# Each of these doubles the classes: a digit is one class or another, by how it was changed.
TWINS: dict[str, tuple[Change, Change]] = {
    "polarity": (unchanged, lambda image, _: 255 - image),
    "colour": (tinted((255, 40, 40)), tinted((0, 177, 0))),  # the same shade of grey
    "angle": (unchanged, turned),
    "mark": (unchanged, marked),
}


class Side(NamedTuple):
    domain: str
    count: int
    classes: str = ""  # all, unless given
    tail: float = 1  # the commonest class is so many times as common as the rarest

    def __str__(self) -> str:
        return f"{self.count} {self.domain}" + f" ({self.classes})" * bool(self.classes)


class Pair(NamedTuple):
    kind: str
    source: Side
    target: Side

    def __str__(self) -> str:
        return f"{self.kind}: {self.source} to {self.target}"


def _pairs(kind: str, *rows: tuple[tuple, tuple]) -> list[Pair]:
    return [Pair(kind, Side(*source), Side(*target)) for source, target in rows]


PAIRS = [
    *_pairs(
        "even",
        (("printed", 300), ("mnist", 300)),
        (("printed", 500), ("usps", 400)),
        (("mnist", 1000), ("svhn", 2000)),
        (("usps", 2000), ("svhn", 5000)),
        (("svhn", 2000), ("mnist", 1000)),
        (("svhn", 3000), ("usps", 1000)),
        (("handwritten", 500), ("street", 500)),
        (("handwritten", 300), ("mnist", 600)),
        (("fonts", 2000), ("scenes", 1000)),
        (("scenes", 1500), ("fonts", 1000)),
        (("street", 1000), ("usps", 50)),
        (("street", 600), ("handwritten", 60)),
    ),
    *_pairs(
        "long-tailed",
        (("printed", 300), ("usps", 270, "", 20)),
        (("printed", 500), ("mnist", 400, "", 30)),
        (("mnist", 1000), ("svhn", 600, "", 20)),
        (("usps", 2000), ("street", 300, "", 10)),
        (("svhn", 2000), ("handwritten", 300, "", 10)),
        (("fonts", 3000), ("scenes", 500, "", 20)),
    ),
    *_pairs(
        "few classes",
        (("printed", 300), ("mnist", 100, "26")),
        (("printed", 500), ("handwritten", 120, "358")),
        (("street", 1000), ("mnist", 180, "479")),
        (("svhn", 3000), ("mnist", 400, "07")),
        (("mnist", 1000), ("svhn", 300, "18")),
        (("handwritten", 300), ("usps", 90, "249")),
        (("fonts", 2000), ("scenes", 150, "AER")),
        (("usps", 2000), ("svhn", 200, "56")),
    ),
    *_pairs(
        "one class",
        (("svhn", 2000), ("usps", 100, "4")),
        (("street", 600), ("mnist", 200, "3")),
        (("handwritten", 500), ("svhn", 200, "5")),
        (("printed", 500), ("usps", 50, "9")),
    ),
    *_pairs(
        "no shift",
        (("mnist", 1000), ("mnist", 500)),
        (("usps", 2000), ("usps", 300)),
        (("svhn", 2000), ("svhn", 300, "", 10)),
        (("scenes", 1500), ("scenes", 400)),
    ),
    *_pairs(
        "weak base",
        (("handwritten", 80), ("svhn", 500)),
        (("usps", 90), ("svhn", 400)),
        (("svhn", 100), ("mnist", 200, "358")),
        (("svhn", 150), ("usps", 300, "", 10)),
        (("handwritten", 80), ("svhn", 100, "8")),
        (("svhn", 150), ("handwritten", 80, "7")),
    ),
    *_pairs(
        "polarity",
        (("printed", 400, "0123"), ("mnist", 300, "0123")),
        (("usps", 500, "456"), ("street", 300, "456")),
    ),
    *_pairs(
        "colour",
        (("printed", 400, "0123"), ("usps", 300, "0123")),
        (("mnist", 500, "789"), ("handwritten", 200, "789")),
    ),
    *_pairs(
        "angle",
        (("printed", 400, "147"), ("street", 300, "147")),
        (("street", 500, "025"), ("printed", 240, "025")),
    ),
    *_pairs(
        "mark",
        (("printed", 400, "258"), ("mnist", 300, "258")),
        (("mnist", 600, "0369"), ("usps", 300, "0369")),
    ),
    *_pairs(
        "nearly even",
        (("printed", 300), ("mnist", 300, "012345689")),
        (("svhn", 3000), ("usps", 500, "01234567")),
        (("printed", 300, "49"), ("mnist", 200, "49", 2.5)),
        (("street", 400, "358"), ("usps", 240, "358", 3)),
        (("mnist", 1000), ("usps", 400, "", 4)),
        (("usps", 2000), ("mnist", 400, "123456789")),
    ),
    *_pairs(
        "photographs",
        (("photos", 500), ("cartoons", 500)),
        (("cartoons", 300), ("photos", 600)),
        (("photos", 500), ("cartoons", 250, "", 12)),
        (("photos", 120), ("cartoons", 200, "", 8)),
        (("photos", 500), ("cartoons", 200, "dog giraffe person")),
        (("photos", 300), ("cartoons", 200, "elephant horse house")),
        (("cartoons", 500), ("photos", 60, "horse")),
        (("photos", 300), ("cartoons", 80, "giraffe")),
    ),
]
UNSEEN = [
    *_pairs(
        "even",
        (("printed", 500), ("handwritten", 500)),
        (("usps", 2000), ("mnist", 5000)),
        (("svhn", 3000), ("mnist", 350)),
        (("handwritten", 500), ("usps", 450)),
        (("fonts", 3000), ("scenes", 800)),
        (("street", 1000), ("mnist", 50)),
    ),
    *_pairs(
        "long-tailed",
        (("street", 600), ("usps", 350, "", 15)),
        (("handwritten", 300), ("mnist", 250, "", 25)),
        (("scenes", 1500), ("fonts", 450, "", 10)),
    ),
    *_pairs(
        "few classes",
        (("printed", 500), ("mnist", 130, "38")),
        (("svhn", 2000), ("usps", 210, "146")),
        (("handwritten", 500), ("svhn", 160, "09")),
        (("street", 600), ("handwritten", 110, "257")),
    ),
    *_pairs(
        "one class",
        (("svhn", 3000), ("mnist", 120, "6")),
        (("usps", 2000), ("svhn", 90, "4")),
        (("printed", 300), ("handwritten", 70, "8")),
    ),
    *_pairs(
        "no shift",
        (("mnist", 1000), ("mnist", 150, "358")),
        (("scenes", 1500), ("scenes", 250, "", 10)),
    ),
    *_pairs(
        "weak base",
        (("svhn", 100), ("mnist", 320)),
        (("usps", 90), ("svhn", 140, "68")),
        (("svhn", 150), ("mnist", 110, "4")),
        (("handwritten", 80), ("svhn", 260, "", 10)),
    ),
    *_pairs("polarity", (("printed", 400, "0123"), ("handwritten", 220, "0123"))),
    *_pairs("colour", (("mnist", 500, "789"), ("usps", 260, "789"))),
    *_pairs("angle", (("printed", 400, "147"), ("usps", 280, "147"))),
    *_pairs("mark", (("mnist", 600, "0369"), ("handwritten", 240, "0369"))),
    *_pairs("nearly even", (("street", 1000), ("mnist", 330, "01245679"))),
    *_pairs(
        "photographs",
        (("photos", 120), ("cartoons", 400)),
        (("cartoons", 300), ("photos", 230, "", 10)),
        (("cartoons", 500), ("photos", 150, "dog horse")),
        (("photos", 500), ("cartoons", 70, "dog")),
    ),
]
SETS = {"development": PAIRS, "unseen": UNSEEN}


def draw(pair: Pair) -> list[tuple[np.ndarray, np.ndarray]]:
    """Colour images and class names, of the source and then the target. They share no image."""
    return [_draw(side, part, pair.kind) for part, side in enumerate((pair.source, pair.target))]


def _draw(side: Side, part: int, kind: str) -> tuple[np.ndarray, np.ndarray]:
    place = data_folder() / FOLDERS[side.domain] if side.domain in FOLDERS else side.domain
    split = addalib.load_domain(place, image=COLOUR).train
    random = np.random.default_rng([part, *str(side).encode()])
    names = np.array(split.classes)[split.labels]
    named = side.classes.split() if kind == "photographs" else [*side.classes]
    present = random.permutation(named or split.classes)
    weights = dict(zip(present, np.geomspace(1, 1 / side.tail, len(present)), strict=True))
    chances = np.array([weights.get(name, 0.0) for name in names])
    if side.tail > 1:  # otherwise a domain keeps its natural shares
        chances /= np.bincount(split.labels)[split.labels]
    if kind == "no shift":
        chances[part::2] = 0
    chosen = random.choice(len(split), side.count, replace=False, p=chances / chances.sum())
    images, names = split.images[chosen], names[chosen]
    if kind not in TWINS:
        return images, names
    twins = random.integers(2, size=side.count)
    changed = [TWINS[kind][twin](image, random) for image, twin in zip(images, twins, strict=True)]
    return np.stack(changed), np.char.add(names, np.array(["a", "b"])[twins])
