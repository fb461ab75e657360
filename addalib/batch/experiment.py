"""What an experiment file may say."""

import re
from itertools import permutations
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainValidator,
    SerializeAsAny,
    TypeAdapter,
    field_validator,
    model_validator,
)

from addalib.backbones import is_backbone
from addalib.encoders import resolve_encoder
from addalib.methods import METHODS, PRETRAINING_METHODS
from addalib.parts import Part
from addalib.settings import (
    AS_TEXT,
    Adapt,
    Compute,
    ImageFormat,
    Pretrain,
    Scoring,
    Seed,
    Settings,
)

RecipeName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,119}$")]
DomainName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_]{1,40}$"), AfterValidator(str.lower)]
Shift = tuple[DomainName, DomainName]
_LISTED: TypeAdapter[list[Shift]] = TypeAdapter(Annotated[list[Shift], Field(min_length=1)])
# A recipe whose name starts with one of these says which method it is meant to run.
_PROMISES = {name: name for name in (*METHODS, *PRETRAINING_METHODS)}
_PROMISES |= dict.fromkeys(("best", "photos"), "self-training")


def _all_or_listed(value: Any) -> Any:
    """Checked ahead of the union, which would report a mistake once for each of its forms."""
    if value is None:
        return None
    return "all" if str(value).lower() == "all" else _LISTED.validate_python(value)


Shifts = Annotated[list[Shift] | Literal["all"] | None, BeforeValidator(_all_or_listed)]


class Recipe(Settings):
    encoder: Annotated[
        Any, PlainValidator(lambda v, info: resolve_encoder(v, info.context)), AS_TEXT
    ] = "lenet"
    pretrain: SerializeAsAny[Pretrain] = Pretrain()
    adapt: SerializeAsAny[Adapt] = Adapt()
    scoring: Scoring = "evaluation"  # "training" is a diagnostic: dropout on, batch statistics
    usps: Literal["bilinear", "nearest", "bicubic", "padded", "sharp", "blurred"] = "bilinear"
    shifts: Shifts = None  # the experiment's, unless given
    compute: Compute | None = None  # the experiment's, unless given

    @model_validator(mode="after")
    def _suits_the_encoder(self) -> Self:
        if problem := self.pretrain.clash_with(self.encoder) or self.adapt.clash_with(self.encoder):
            raise ValueError(problem)
        return self

    @property
    def own_parts(self) -> list[Part]:
        names = self.encoder, self.pretrain.method, self.adapt.method
        return [name for name in names if isinstance(name, Part)]


class Experiment(Settings):
    domains: Annotated[dict[DomainName, str], Field(min_length=2)]  # to a built-in name or a path
    shifts: Shifts = None  # all ordered pairs, unless given
    seeds: Annotated[list[Seed], Field(min_length=1)] = [0]
    recipes: Annotated[dict[RecipeName, Recipe], Field(min_length=1)] = {"adda": Recipe()}
    test_images: dict[DomainName, Annotated[int, Field(ge=20)]] = {}  # score the first so many
    score_on: Literal["test", "held-out", "all"] = "test"
    image: ImageFormat = ImageFormat()
    compute: Compute = Compute()
    judge: bool = False  # whether to weigh the base model against the adapted one, without labels
    notes: list[str] = []  # sentences for the head of the report
    modules: Path | None = None  # where `module:name` is found: beside the file, unless given
    published: Path | None = None  # a folder whose models are used in place of training

    @model_validator(mode="after")
    def _backbones_are_shown_in_colour(self) -> Self:
        on_backbones = all(is_backbone(recipe.encoder) for recipe in self.recipes.values())
        if on_backbones and "image" not in self.model_fields_set:
            return self.model_copy(update={"image": ImageFormat(size=64, colour=True)})
        return self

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

    @model_validator(mode="after")
    def _no_recipe_passes_for_another_method(self) -> Self:
        for name, recipe in self.recipes.items():
            for word, method in _PROMISES.items():
                stage = "adapt" if method in METHODS else "pretrain"
                given = getattr(recipe, stage)
                silent = given.method != method and "method" not in given.model_fields_set
                if silent and re.match(f"{word}(?![a-z])", name.lower().replace("_", "-")):
                    raise ValueError(
                        f"recipes.{name} would run {given.method}: a name chooses nothing. "
                        f"Add `{stage}: {{method: {method}}}`, or name the method that you mean"
                    )
        return self

    def listed_shifts(self, recipe: str) -> list[Shift] | None:
        """None for all of them."""
        shifts = self.recipes[recipe].shifts or self.shifts
        return shifts if isinstance(shifts, list) else None

    def shifts_of(self, recipe: str) -> list[Shift]:
        return list(dict.fromkeys(self.listed_shifts(recipe) or permutations(self.domains, 2)))
