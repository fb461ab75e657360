"""Choose a recipe for a user's images, on the evidence of their labelled source."""

import numpy as np
from pydantic import BaseModel

from addalib import screening
from addalib.backbones.features import features_of
from addalib.backbones.weights import fetch
from addalib.batch.experiment import Recipe
from addalib.batch.loading import load_experiment
from addalib.data import pixels
from addalib.data.domain import Domain, Split, format_of
from addalib.data.thumbnails import with_originals
from addalib.errors import AddalibError
from addalib.evaluation import evaluate
from addalib.progress import side_by_side
from addalib.settings import VIEWS, Compute, ImageFormat

RECIPES = ("best", "photos")
GLYPH_SIDE = 64  # pixels; a backbone has little to add to images this small
BACKBONE_LEAD = 0.15  # in held-out accuracy, as `best` trains far longer than the trial network
_BATCH, _FEWEST_STEPS, _FEWEST_PASSES = 64, 350, 20


class Choice(BaseModel):
    name: str  # of the recipe
    colour: bool = False
    left_out: list[str] = []  # randomizations
    reasons: list[str]

    def recipe(self, source_images: int, target_images: int) -> Recipe:
        """The published recipe, with a length that suits so many images."""
        recipe = load_experiment(self.name).recipes[self.name].changes()
        recipe["adapt"] |= {"most_passes": None, "confidence": 0.8}  # few images, each seen often
        for stage, count in {"pretrain": source_images, "adapt": target_images}.items():
            steps = max(_FEWEST_STEPS, round(15 * count**0.5))
            if self.name == "best":
                passes = _FEWEST_PASSES * count // _BATCH if stage == "adapt" else 0
                steps = min(max(steps, passes), recipe[stage]["steps"])
            elif stage == "pretrain":  # for longer, a head learns what only the source has
                steps //= 3
            recipe[stage] |= {"steps": steps, "batch_size": _BATCH, "observations": 5}
        if off := dict.fromkeys(self.left_out, 0.0):
            for stage, view in VIEWS:
                recipe[stage][view] = (recipe[stage].get(view) or {}) | off
        return Recipe(**recipe)

    def image(self, images: int = 0) -> ImageFormat:
        """A backbone reads the originals. Its copies are only shown, and must fit in memory."""
        if self.name == "photos":
            return ImageFormat(size=64 if images <= 20_000 else 28, colour=True)
        return ImageFormat(colour=self.colour)


def best_recipe(source_images: int, target_images: int) -> Recipe:
    return Choice(name="best", reasons=[]).recipe(source_images, target_images)


def choose(source: Domain, recipe: str | None = None, compute: Compute = Compute()) -> Choice:
    """`recipe` settles it. The small network's randomizations are screened all the same."""
    if recipe not in (None, *RECIPES):
        raise AddalibError(f"The recipe should be {' or '.join(RECIPES)}, not {recipe!r}.")
    why = f"The recipe is “{recipe}”, as you asked."
    if recipe == "photos":
        return Choice(name=recipe, reasons=[why])
    train, test = source.train.with_labels(), source.test.with_labels().sample(500)
    train = train.sample(min(8000, max(2000, 40 * len(train.classes))))
    shown = _in_colour(train)
    probe = screening.probe(shown, compute)
    if not recipe:
        recipe, why = _weighed(train, test, evaluate(probe, _in_colour(test)).accuracy)
    if recipe == "photos":
        return Choice(name=recipe, reasons=[why])
    unsafe = screening.unsafe_changes(probe, shown)
    colour, left_out = screening.GREY in unsafe, [name for name in unsafe if name != screening.GREY]
    reasons = [why, *["The images keep their colours, as the classes differ in them."] * colour]
    if left_out:
        reasons.append(
            f"These randomizations would mix classes, and are off: {', '.join(left_out)}."
        )
    return Choice(name=recipe, colour=colour, left_out=left_out, reasons=reasons)


def _weighed(train: Split, test: Split, small: float) -> tuple[str, str]:
    """`small` is the accuracy of a small network. Nothing is downloaded unless it might be used."""
    if np.median([max(p.size) for p in _pictures(train.sample(25))]) <= GLYPH_SIDE:
        return "best", f"The recipe is “best”, as the images are at most {GLYPH_SIDE} pixels wide."
    scores = f"on held-out source images, a small network scores {small:.0%} in a short trial"
    if small + BACKBONE_LEAD >= 1:
        return "best", f"The recipe is “best”: {scores}."
    backbone = fetch(load_experiment("photos").recipes["photos"].encoder)
    train = train.sample(20 * len(train.classes))
    known, asked = (features_of(backbone, s.images)[:, 0, 0].astype(float) for s in (train, test))
    centres = np.eye(len(train.classes))[train.labels].T @ known
    centres /= np.linalg.norm(centres, axis=1, keepdims=True).clip(1e-9)
    large = ((asked @ centres.T).argmax(1) == test.labels).mean()
    name = "photos" if large > small + BACKBONE_LEAD else "best"
    return name, f"The recipe is “{name}”: {scores}, and a pretrained backbone {large:.0%}."


def _pictures(split: Split) -> list:
    images = with_originals(split.images)
    assert images.originals
    return [pixels.whole_picture(images.originals.pictures[row]) for row in images.rows]


def _in_colour(split: Split) -> Split:
    """From the originals, a few at a time."""
    image = ImageFormat(size=format_of(split.images).size, colour=True)
    parts = side_by_side(
        lambda rows: np.asarray(pixels.as_images(_pictures(split[np.array(rows)]), image)),
        range(len(split)),
        16,
        "reading",
    )
    return Split(np.concatenate([*parts]), split.labels, split.classes)
