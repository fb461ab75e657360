"""Typed settings. Every default is the paper's protocol.

Job hashes leave out values that equal their default, so a new setting keeps old models valid,
and a changed default needs a higher `jobs.TRAINING_VERSION`.
"""

from itertools import permutations
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    field_validator,
    model_validator,
)

DOMAINS = ("mnist", "usps", "svhn", "handwritten", "printed", "street")


def _known_domain(name: str) -> str:
    if name.lower() not in DOMAINS:
        raise ValueError(f"should be one of {', '.join(DOMAINS)}")
    return name.lower()


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):  # YAML reads `yes` and `on` as true, which would count as 1
        raise ValueError("should be a number")
    return value


Count = Annotated[int, Field(gt=0), BeforeValidator(_not_a_flag)]
Seed = Annotated[int, Field(ge=0), BeforeValidator(_not_a_flag)]
Rate = Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(_not_a_flag)]
Beta = Annotated[float, Field(ge=0, lt=1)]
RecipeName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,59}$")]
EncoderName = Literal["lenet", "lenet-batch-norm"]
Scoring = Literal["evaluation", "training"]
DomainName = Annotated[str, AfterValidator(_known_domain)]
Shift = tuple[DomainName, DomainName]
Shifts = Annotated[
    Annotated[list[Shift], Field(min_length=1)] | None,
    BeforeValidator(lambda value: None if value == "all" else value),
]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    def changes(self) -> dict[str, Any]:
        """The values that differ from the defaults."""
        return self.model_dump(mode="json", exclude_defaults=True)


class Schedule(Settings):
    epochs: Count  # an epoch ends with the smaller domain
    steps: Count | None = None  # a length in steps, used in place of `epochs`
    batch_size: Count = 200  # images from each domain in a step
    betas: tuple[Beta, Beta] = (0.9, 0.999)  # Adam's decay rates

    def length(self, images: int) -> tuple[int, int]:
        """Steps in an epoch and steps in all, when the smallest domain has so many images."""
        per_epoch = -(-images // self.batch_size)
        return per_epoch, self.steps or self.epochs * per_epoch


class Pretrain(Schedule):
    """How the base model learns from the labelled source."""

    epochs: Count = 80
    learning_rate: Rate = 1e-3


class Adapt(Schedule):
    """How a copy of the base model adapts to the unlabelled target."""

    method: Literal["adda"] = "adda"
    epochs: Count = 150
    learning_rate: Rate = 1e-4  # of the target encoder
    discriminator_learning_rate: Rate | None = None  # the encoder's, unless given
    discriminator_width: Count = 500  # units in each of its two hidden layers
    discriminator_input: Literal["features", "logits"] = "features"
    source_dropout: bool = True  # the frozen source encoder keeps dropping channels


class Compute(Settings):
    """Where and how a job computes. These can change the last digits, so they are settings."""

    device: Annotated[str, Field(pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")] = "auto"
    precision: Literal["auto", "bfloat16", "float32"] = "auto"  # auto: bfloat16 where native
    threads: Count = 1  # per job


class ImageFormat(Settings):
    """What every image is turned into."""

    size: Annotated[int, Field(ge=16, le=128)] = 28  # LeNet needs 16 pixels
    colour: bool = False


class Recipe(Settings):
    encoder: EncoderName = "lenet"
    pretrain: Pretrain = Pretrain()
    adapt: Adapt = Adapt()
    scoring: Scoring = "evaluation"  # "training" is a diagnostic: dropout on, batch statistics
    shifts: Shifts = None  # the experiment's, unless given
    compute: Compute | None = None  # the experiment's, unless given


class Experiment(Settings):
    domains: Annotated[list[DomainName], Field(min_length=2)]
    shifts: Shifts = None  # all ordered pairs, unless given
    seeds: Annotated[list[Seed], Field(min_length=1)] = [0]
    recipes: Annotated[dict[RecipeName, Recipe], Field(min_length=1)] = {"adda": Recipe()}
    test_images: dict[DomainName, Annotated[int, Field(ge=20)]] = {}  # score the first so many
    image: ImageFormat = ImageFormat()
    compute: Compute = Compute()

    @field_validator("domains", "seeds")
    @classmethod
    def _no_repeats(cls, values: list[Any]) -> list[Any]:
        if len(set(values)) < len(values):
            raise ValueError("lists a value twice")
        return values

    @model_validator(mode="after")
    def _names_are_domains(self) -> Self:
        lists = {f"recipes.{name}.shifts": recipe.shifts for name, recipe in self.recipes.items()}
        for key, shifts in {"shifts": self.shifts, **lists}.items():
            for shift in shifts or []:
                if shift not in permutations(self.domains, 2):
                    raise ValueError(f"{key}: {list(shift)} is not two of {self.domains}")
        for name in self.test_images.keys() - self.domains:
            raise ValueError(f"test_images: {name} is not one of {self.domains}")
        return self

    def shifts_of(self, recipe: str) -> list[Shift]:
        listed = self.recipes[recipe].shifts or self.shifts
        return list(dict.fromkeys(listed or permutations(self.domains, 2)))
