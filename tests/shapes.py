"""Folders of drawn shapes, as a user would bring them."""

import numpy as np
from PIL import Image, ImageDraw

# Names that a page, a plot, a shell or a spreadsheet could mistake for something else.
CLASSES = {"=ring": 24, "<b>tri$angle$": 3, "carré {4}": 4}


def shape(corners, random, pencil=False):
    """White on black; or, in pencil, thin and grey on shaded paper."""
    image = Image.new("L", (64, 64))
    circle = (*random.uniform(28, 36, 2), random.uniform(18, 26))
    ImageDraw.Draw(image).regular_polygon(
        circle, corners, random.uniform(0, 360), outline=255, width=2 if pencil else 6
    )
    if not pencil:
        return image
    paper = 190 + np.linspace(0, 40, 64) + random.normal(0, 9, (64, 64))
    paper -= 70 * (np.arange(64)[:, None] % 16 == random.integers(16))  # ruled
    return Image.fromarray((paper - 0.3 * np.asarray(image)).clip(0, 255).astype(np.uint8))


def write_shapes(folder, each, seed, pencil=False, flat=False):
    """Returns each file's class, by its path within the folder."""
    random, truth = np.random.default_rng(seed), {}
    for number in range(each * len(CLASSES)):
        name, corners = list(CLASSES.items())[number % len(CLASSES)]
        file = f"{'' if flat else f'{name}/'}scan {number:04}.png"
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        shape(corners, random, pencil).save(folder / file)
        truth[file] = name
    return truth
