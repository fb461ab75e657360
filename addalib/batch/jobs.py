"""A run is an experiment with its folders, and a job is one recipe, shift and seed of it."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, permutations
from pathlib import Path

from addalib.backbones import is_backbone
from addalib.backbones.weights import fetch
from addalib.batch.experiment import Experiment, Recipe, Shift
from addalib.batch.loading import load_experiment
from addalib.data.cache import data_folder, load_domain, prepare
from addalib.data.catalogue import DOMAINS, Origin, check_pair, shift_title, title
from addalib.data.domain import Domain
from addalib.data.own import listing
from addalib.errors import AddalibError
from addalib.files import in_project
from addalib.methods import revision_of
from addalib.methods.base import TRAINING_VERSION
from addalib.parts import Part
from addalib.settings import Compute
from addalib.study.identity import Identity


@dataclass(frozen=True)
class Run:
    """An experiment, with the folders that it reads and writes."""

    experiment: Experiment
    name: str
    out: Path
    data: Path

    @classmethod
    def open(
        cls,
        experiment: str | Path,
        out: str | Path | None = None,
        data: str | Path | None = None,
        overrides: tuple[str, ...] = (),
    ) -> Run:
        name, settings = Path(str(experiment)).stem, load_experiment(str(experiment), overrides)
        name += "-published" * bool(settings.published)
        folder = in_project(out or f"runs/{name}").resolve()
        return cls(settings, name, folder, data_folder(data and in_project(data)))

    @cached_property
    def origins(self) -> dict[str, Origin]:
        """Of the domains in use. Downloads and preprocesses them, the first time."""
        plan, origins = self.experiment, {}
        used = {
            name for recipe in plan.recipes for shift in plan.shifts_of(recipe) for name in shift
        }
        places = {name: place for name, place in plan.domains.items() if name in used}
        _check_apart([Path(place) for place in places.values() if place not in DOMAINS])
        for name, place in places.items():
            found = prepare(place, self.data, plan.image)[1].model_copy(update={"name": name})
            tuning = plan.score_on == "held-out" and found.labelled[0]
            origins[name] = found.holding_out() if tuning else found
        return origins

    def domain(self, name: str, as_target: bool = False) -> Domain:
        """Kept, so that a notebook and its stage hold one copy of the images between them."""
        plan = self.experiment
        if (key := (name, as_target and plan.score_on == "all")) not in self._domains:
            domain = load_domain(plan.domains[name], self.data, plan.image)
            self._domains[key] = as_scored(domain, plan.score_on, as_target)
        return self._domains[key]

    @cached_property
    def _domains(self) -> dict[tuple[str, bool], Domain]:
        return {}

    def jobs(self) -> list[Job]:
        """One for each recipe, shift and seed."""
        return [
            Job(run, recipe, source, target, seed)
            for recipe in self.experiment.recipes
            for run in [self._with_usps(self.experiment.recipes[recipe].usps)]
            for source, target in self._shifts(recipe)
            for seed in self.experiment.seeds
        ]

    def _with_usps(self, variant: str) -> Run:
        if variant == "bilinear" or "usps" not in self.experiment.domains:
            return self
        domains = self.experiment.domains | {"usps": f"usps_{variant}"}
        return replace(self, experiment=self.experiment.model_copy(update={"domains": domains}))

    def _shifts(self, recipe: str) -> list[Shift]:
        """`all` leaves out those whose source has no labels."""
        shifts = self.experiment.shifts_of(recipe)
        if not self.experiment.listed_shifts(recipe):
            shifts = [shift for shift in shifts if self.origins[shift[0]].labelled[0]] or shifts
        for source, target in shifts:
            check_pair(self.origins[source], self.origins[target])
        return shifts

    def job(
        self,
        recipe: str | None = None,
        source: str | None = None,
        target: str | None = None,
        seed: int | None = None,
    ) -> Job:
        """What is not given is the experiment's first that fits."""
        jobs = self.jobs()
        for key, value in {"recipe": recipe, "source": source, "target": target}.items():
            choices = dict.fromkeys(getattr(job, key) for job in jobs)
            wanted = str(value) if key == "recipe" else str(value).lower()
            if value is not None and wanted not in choices:
                raise AddalibError(f"{key} is {value!r}, but {self.name} has {', '.join(choices)}.")
            jobs = [job for job in jobs if value is None or getattr(job, key) == wanted]
        if seed is not None and (type(seed) is not int or seed not in self.experiment.seeds):
            raise AddalibError(
                f"seed is {seed!r}, but {self.name} has {self.experiment.seeds}. "
                "Add it to `seeds` in the experiment file."
            )
        return jobs[0] if seed is None else replace(jobs[0], seed=seed)


@dataclass(frozen=True)
class Job:
    """One recipe, shift and seed: its way through pretraining, adaptation and analysis."""

    run: Run
    recipe: str
    source: str
    target: str
    seed: int

    @property
    def settings(self) -> Recipe:
        return self.run.experiment.recipes[self.recipe]

    @property
    def compute(self) -> Compute:
        """It names its threads, so that a job's numbers do not depend on the cores."""
        compute = self.settings.compute or self.run.experiment.compute
        return compute.model_copy(update={"threads": compute.threads})

    @property
    def has_pictures(self) -> bool:
        return self.seed == self.run.experiment.seeds[0]

    @cached_property
    def identity(self) -> Identity:
        recipe, origins = self.settings, self.run.origins
        own = recipe.model_copy(update={"shifts": None, "compute": None}).changes()
        shared = {
            k: v for k, v in self.run.experiment.changes().items() if k in ("image", "score_on")
        }
        revisions = {s: revision_of(getattr(recipe, s).method) for s in ("pretrain", "adapt")}
        if isinstance(recipe.encoder, Part):
            revisions["encoder"] = recipe.encoder.code
        elif is_backbone(recipe.encoder):
            revisions["encoder"] = fetch(recipe.encoder).weights[:12]
        return Identity(
            recipe=self.recipe,
            source=origins[self.source],
            target=origins[self.target],
            seed=self.seed,
            training_version=TRAINING_VERSION,
            revisions=revisions,
            settings=own | shared,
            compute=self.compute.changes(),
        )

    @cached_property
    def pretrain_folder(self) -> Path:
        return self.run.out / "pretrain" / self.identity.pretrain_folder

    @cached_property
    def adapt_folder(self) -> Path:
        return self.run.out / "adapt" / self.identity.adapt_folder

    @cached_property
    def analysis_folder(self) -> Path:
        plan = self.run.experiment
        limits: list[object] = [plan.test_images.get(name) for name in (self.source, self.target)]
        if plan.judge or plan.notes:
            limits += [plan.judge and self.identity.target.files, plan.notes]
        return self.run.out / "analysis" / self.identity.analysis_folder(limits)

    def domains(self) -> tuple[Domain, Domain]:
        return self.run.domain(self.source), self.run.domain(self.target, as_target=True)

    def describe(self, with_target: bool = True) -> str:
        shift = shift_title(self.source, self.target) if with_target else title(self.source)
        return f"{shift}, recipe {self.recipe}, seed {self.seed}"


def as_scored(domain: Domain, score_on: str, as_target: bool) -> Domain:
    if score_on == "held-out" and domain.train.labelled:
        return domain.holding_out()
    return domain.whole() if score_on == "all" and as_target else domain


def _check_apart(places: list[Path]) -> None:
    """A domain inside another would pass for one of its classes."""
    for outer, inner in permutations(places, 2):
        found = listing(outer) if inner.is_dir() and outer in inner.parents else None
        for files, labels in found.parts if found else ():
            if any(inner in file.parents for file in compress(files, labels)):
                raise AddalibError(
                    f"{inner} lies inside {outer}, where its images have labels. Move it out, or "
                    "call it `unlabelled`."
                )
