"""Typed settings. Every default is the paper's protocol.

Job hashes leave out values that equal their default, so a new setting keeps old models valid,
and a changed default needs a higher `jobs.TRAINING_VERSION`.
"""

from collections.abc import Mapping
from itertools import permutations
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    field_validator,
    model_validator,
)

DOMAINS = ("mnist", "usps", "svhn", "handwritten", "printed", "street")

_ADDA = (
    *("discriminator_learning_rate", "discriminator_width"),
    *("discriminator_input", "source_dropout"),
)
_LABELLED = ("label_smoothing", "randomization", "discriminator_width")
_SELF_TRAINING = ("distortion", "confidence", "rarest", "target_classes")
# Each method's name, with the settings that only some methods read. See `methods.method_named`.
PRETRAINING_METHODS = {"supervised": (), "sfa": ("feature_noise", "adaptive_noise")}
METHODS = {
    "adda": _ADDA,
    "randomized-target": (*_ADDA, "randomization"),
    "dann": (*_LABELLED, "adversarial_weight"),
    "aae": (*_LABELLED, "adversarial_weight", "discriminator_learning_rate"),
    "self-training": (*_LABELLED, *_SELF_TRAINING, "adversarial_weight"),
    "none": (),
}


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):  # YAML reads `yes` and `on` as true, which would count as 1
        raise ValueError("should be a number")
    return value


Count = Annotated[int, Field(gt=0), BeforeValidator(_not_a_flag)]
Seed = Annotated[int, Field(ge=0), BeforeValidator(_not_a_flag)]
Rate = Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(_not_a_flag)]
Beta = Annotated[float, Field(ge=0, lt=1)]
Share = Annotated[float, Field(ge=0, le=1), BeforeValidator(_not_a_flag)]
Weight = Annotated[float, Field(ge=0, allow_inf_nan=False), BeforeValidator(_not_a_flag)]
RecipeName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,59}$")]
EncoderName = Literal["lenet", "lenet-batch-norm", "convnet"]
Scoring = Literal["evaluation", "training"]
DomainName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_]{1,40}$"), AfterValidator(str.lower)]
Shift = tuple[DomainName, DomainName]
_LISTED: TypeAdapter[list[Shift]] = TypeAdapter(Annotated[list[Shift], Field(min_length=1)])


def _all_or_listed(value: Any) -> Any:
    """Checked ahead of the union, which would report a mistake once for each of its forms."""
    if value is None:
        return None
    return "all" if str(value).lower() == "all" else _LISTED.validate_python(value)


Shifts = Annotated[list[Shift] | Literal["all"] | None, BeforeValidator(_all_or_listed)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    def changes(self) -> dict[str, Any]:
        """The values that differ from the defaults."""
        return self.model_dump(mode="json", exclude_defaults=True)


class Randomization(Settings):
    """Random changes that keep an image's class. Each is a chance or a limit; 0 turns it off."""

    share: Share = 1.0  # the chance that an image is changed at all
    thicken: Share = 0.5  # the chance of thicker strokes; only on a plain background
    neighbours: Share = 0.5  # the chance of another image on each side; likewise
    serifs: Share = 0.5  # the chance of a short stroke at the top, and at the foot; likewise
    rotation: Share = 0.25  # radians
    shear: Share = 0.25
    scale: Share = 0.25  # the logarithm of the factor
    squeeze: Beta = 0.3  # the share of the width lost
    shift: Share = 0.07  # a share of the side
    warp: Share = 0.04  # a smooth distortion, as a share of the side
    blur: Share = 1.0  # at 1, up to about a pixel
    fade: Beta = 0.7  # the share of the contrast lost
    background: Share = 0.5  # smooth shading, relative to the contrast
    noise: Share = 0.05  # its standard deviation, relative to the contrast
    invert: Share = 0.5  # the chance of swapping light and dark
    cutout: Share = 0.0  # the side of a blanked square, as a share of the image's


class Distortion(Randomization):
    """The view of a target image on which self-training must repeat its own answer."""

    thicken: Share = 0.0
    neighbours: Share = 0.0
    serifs: Share = 0.0
    squeeze: Beta = 0.0
    blur: Share = 0.4
    cutout: Share = 0.28


class Schedule(Settings):
    methods: ClassVar[Mapping[str, tuple[str, ...]]]

    method: str
    epochs: Count  # an epoch ends with the smaller domain
    steps: Count | None = None  # a length in steps, used in place of `epochs`
    batch_size: Count = 200  # images from each domain in a step
    betas: tuple[Beta, Beta] = (0.9, 0.999)  # Adam's decay rates
    weight_decay: Weight = 0.0  # decoupled, as in AdamW
    one_cycle: bool = False  # the learning rate rises for a fifth of the steps, then falls to 0
    label_smoothing: Beta = 0.0  # of the source's labels
    randomization: Randomization | None = None  # of the source's images

    @field_validator("method")
    @classmethod
    def _known_method(cls, name: str) -> str:
        if name not in cls.methods:
            raise ValueError(f"should be one of {', '.join(cls.methods)}")
        return name

    @model_validator(mode="after")
    def _settings_suit_the_method(self) -> Self:
        for key in self.changes():
            readers = [name for name, keys in self.methods.items() if key in keys]
            if readers and self.method not in readers:
                raise ValueError(f"{key} is for {', '.join(readers)}, not for {self.method}")
        return self

    def length(self, *sizes: int) -> tuple[int, int]:
        """Steps in an epoch and steps in all, for a source (and a target) of so many images."""
        per_epoch = -(-min(sizes) // self.batch_size)
        return per_epoch, self.steps or self.epochs * per_epoch


class Pretrain(Schedule):
    """How the base model learns from the labelled source."""

    methods = PRETRAINING_METHODS

    method: str = "supervised"
    epochs: Count = 80
    learning_rate: Rate = 1e-3
    feature_noise: Weight = 0.5  # the standard deviation of sfa's data-independent noise
    adaptive_noise: Weight = 1.0  # of its other noise, relative to the spread within the class


class Adapt(Schedule):
    """How a copy of the base model adapts to the unlabelled target."""

    methods = METHODS

    method: str = "adda"
    select: Literal["last", "information"] = "last"  # the epoch to keep; neither reads labels
    epochs: Count = 150
    most_passes: Count | None = None  # over the target's images: shortens a small target's run
    learning_rate: Rate = 1e-4  # of the target encoder
    discriminator_learning_rate: Rate | None = None  # the encoder's, unless given
    discriminator_width: Count = 500  # units in each of its two hidden layers
    discriminator_input: Literal["features", "logits"] = "features"
    source_dropout: bool = True  # the frozen source encoder keeps dropping channels
    adversarial_weight: Weight | None = None  # the method's own, unless given
    distortion: Distortion = Distortion()
    confidence: Share = 0.55  # above this, an answer on the target becomes a label
    rarest: Share = 0.6  # of an equal share: a class that sinks below this is helped
    target_classes: Literal["auto", "even", "uneven"] = "auto"  # auto: as the base model answers

    def length(self, *sizes: int) -> tuple[int, int]:
        per_epoch, steps = super().length(*sizes)
        if self.most_passes:
            steps = min(steps, self.most_passes * super().length(sizes[-1])[0])
        return per_epoch, 0 if self.method == "none" else steps

    def for_sizes(self, *sizes: int) -> Self:
        """A run cut short by `most_passes` has less time to settle, so its rate falls as much."""
        share = self.length(*sizes)[1] / super().length(*sizes)[1]
        return self.model_copy(update={"learning_rate": self.learning_rate * share})


class Compute(Settings):
    """Where and how a job computes. These can change the last digits, so they are settings."""

    device: Annotated[str, Field(pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")] = "auto"
    precision: Literal["auto", "bfloat16", "float32"] = "auto"  # auto: bfloat16 where native
    threads: Count = 1  # per job


class ImageFormat(Settings):
    """What every image is turned into."""

    size: Annotated[int, Field(ge=16, le=128)] = 28  # LeNet needs 16 pixels
    colour: bool = False

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.size, self.size, 3 if self.colour else 1


class Recipe(Settings):
    encoder: EncoderName = "lenet"
    pretrain: Pretrain = Pretrain()
    adapt: Adapt = Adapt()
    scoring: Scoring = "evaluation"  # "training" is a diagnostic: dropout on, batch statistics
    shifts: Shifts = None  # the experiment's, unless given
    compute: Compute | None = None  # the experiment's, unless given


class Experiment(Settings):
    domains: Annotated[dict[DomainName, str], Field(min_length=2)]  # to a built-in name or a path
    shifts: Shifts = None  # all ordered pairs, unless given
    seeds: Annotated[list[Seed], Field(min_length=1)] = [0]
    recipes: Annotated[dict[RecipeName, Recipe], Field(min_length=1)] = {"adda": Recipe()}
    test_images: dict[DomainName, Annotated[int, Field(ge=20)]] = {}  # score the first so many
    score_on: Literal["test", "held-out"] = "test"  # held-out: a part of the training split
    image: ImageFormat = ImageFormat()
    compute: Compute = Compute()

    @field_validator("seeds")
    @classmethod
    def _no_repeats(cls, values: list[Any]) -> list[Any]:
        if len(set(values)) < len(values):
            raise ValueError("lists a value twice")
        return values

    @model_validator(mode="after")
    def _names_are_domains(self) -> Self:
        lists = {f"recipes.{name}.shifts": recipe.shifts for name, recipe in self.recipes.items()}
        for key, shifts in {"shifts": self.shifts, **lists}.items():
            for shift in shifts if isinstance(shifts, list) else []:
                if shift not in permutations(self.domains, 2):
                    raise ValueError(f"{key}: {list(shift)} is not two of {[*self.domains]}")
        if unknown := self.test_images.keys() - self.domains.keys():
            raise ValueError(f"test_images: {min(unknown)} is not one of {[*self.domains]}")
        return self

    def listed_shifts(self, recipe: str) -> list[Shift] | None:
        """None for all of them."""
        shifts = self.recipes[recipe].shifts or self.shifts
        return shifts if isinstance(shifts, list) else None

    def shifts_of(self, recipe: str) -> list[Shift]:
        return list(dict.fromkeys(self.listed_shifts(recipe) or permutations(self.domains, 2)))
