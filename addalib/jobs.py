"""Jobs, and the folders that hold their results.

A folder's name ends in a hash of all that decides its content, so that a changed setting can
neither reuse an old result nor overwrite it.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from addalib.data.cache import data_folder, load_domain, prepare
from addalib.data.catalogue import Origin, check_pair, shift_title, title
from addalib.data.domain import Domain
from addalib.errors import AddalibError
from addalib.experiments import load_experiment, project_folder
from addalib.files import digest
from addalib.settings import Compute, Experiment, Recipe, Schedule, Shift

# Raise this whenever the same settings would train another model. tests/test_pinned.py notices.
TRAINING_VERSION = 1
REVISIONS = {"aae": 2, "sfa": 2}  # the same for a single method, which spares the others' models
MODEL_FILE = "model.safetensors"
RECORD_FILE = "record.json"
PICTURES_FILE = "pictures.json"
ANSWERS_FOLDER = "answers"  # on the curves' target sample, at each observed epoch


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
    ) -> "Run":
        experiment = str(experiment)  # papermill turns `-p experiment 2027` into a number
        name = Path(experiment).stem
        folder = Path(str(out)).expanduser() if out else project_folder() / "runs" / name
        settings = load_experiment(experiment, overrides)
        return cls(settings, name, folder.resolve(), data_folder(data and str(data)))

    @cached_property
    def origins(self) -> dict[str, Origin]:
        """Of the domains in use. Downloads and preprocesses them, the first time."""
        shifts = [
            s for recipe in self.experiment.recipes for s in self.experiment.shifts_of(recipe)
        ]
        used = [name for name in self.experiment.domains if any(name in s for s in shifts)]
        origins = {}
        for name in used:
            found = prepare(self.experiment.domains[name], self.data, self.experiment.image)[1]
            tuning = self.experiment.score_on == "held-out" and found.labelled[0]
            origins[name] = (found.holding_out() if tuning else found).model_copy(
                update={"name": name}
            )
        return origins

    def domain(self, name: str) -> Domain:
        domain = load_domain(self.experiment.domains[name], self.data, self.experiment.image)
        tuning = self.experiment.score_on == "held-out" and domain.train.labelled
        return domain.holding_out() if tuning else domain

    def jobs(self) -> list["Job"]:
        """One for each recipe, shift and seed."""
        return [
            Job(self, recipe, source, target, seed)
            for recipe in self.experiment.recipes
            for source, target in self._shifts(recipe)
            for seed in self.experiment.seeds
        ]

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
    ) -> "Job":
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
        return self.settings.compute or self.run.experiment.compute

    @property
    def has_pictures(self) -> bool:
        return self.seed == self.run.experiment.seeds[0]

    @cached_property
    def pretrain_folder(self) -> Path:
        settings = self.settings.encoder, _decisive(self.settings.pretrain), self.compute.changes()
        key = digest(
            TRAINING_VERSION, settings, self.seed, self.run.origins[self.source].fingerprint
        )
        return self.run.out / "pretrain" / f"{self.source}-{self.seed}-{key}"

    @cached_property
    def adapt_folder(self) -> Path:
        fingerprint = self.run.origins[self.target].fingerprint
        key = digest(self.pretrain_folder.name, _decisive(self.settings.adapt), fingerprint)
        return self.run.out / "adapt" / f"{self.source}-{self.target}-{self.seed}-{key}"

    @cached_property
    def analysis_folder(self) -> Path:
        limits = [self.run.experiment.test_images.get(name) for name in (self.source, self.target)]
        key = digest(self.adapt_folder.name, self.settings.scoring, limits)
        return self.run.out / "analysis" / f"{self.name}-{key}"

    @property
    def name(self) -> str:
        return f"{self.recipe}-{self.source}-{self.target}-{self.seed}"

    def describe(self, with_target: bool = True) -> str:
        shift = shift_title(self.source, self.target) if with_target else title(self.source)
        return f"{shift}, recipe {self.recipe}, seed {self.seed}"


def _decisive(stage: Schedule) -> dict[str, object]:
    revision = REVISIONS.get(stage.method)
    return stage.changes() | ({"revision": revision} if revision else {})
