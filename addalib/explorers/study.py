"""What the explorers look at: one shift's two models, its images and its answers by epoch."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from addalib import files, parts
from addalib.backbones import is_backbone
from addalib.batch.jobs import as_scored
from addalib.batch.published import is_published
from addalib.batch.saved import SavedJob, answers_by_epoch, model_files
from addalib.data.cache import load_domain
from addalib.data.catalogue import DOMAINS
from addalib.data.domain import UNKNOWN, Domain
from addalib.errors import AddalibError
from addalib.evaluation import Evaluation, evaluate
from addalib.methods import METHODS, method_named
from addalib.models import Model
from addalib.observers import SAMPLE
from addalib.settings import Randomization
from addalib.store import load_model


@dataclass(frozen=True, repr=False)
class Study:
    base: Model
    adapted: Model
    source: Domain
    target: Domain
    answers: dict[int, np.ndarray] = field(default_factory=dict)  # see adaptation_observer
    shared_encoder: bool = False
    randomization: Randomization = Randomization()
    note: str = ""

    @classmethod
    def of(
        cls, out: Path, job: SavedJob, places: Mapping[str, str], data: str | Path | None
    ) -> Study:
        base, adapted = (load_model(path, _own_encoder(job)) for path in model_files(out, job))
        data = data or (job.data if job.data and job.data.is_dir() else None)
        domains, changed = [], []
        for origin in (job.source, job.target):
            place = places.get(origin.name, origin.place)
            if place not in DOMAINS and not Path(place).exists():
                raise AddalibError(
                    f"The images of {origin.name} are not at {place}. Say where they are with "
                    "explore(addalib.Run.open(experiment, out))."
                )
            domain = load_domain(place, data, base.image)
            if is_published(out):  # a reader's files hold the same images, and perhaps more
                domain = replace(domain, test=domain.test[: origin.n_test], origin=origin)
            domains.append(
                as_scored(domain, job.settings.get("score_on", ""), origin is job.target)
            )
            changed += [origin.name] * (domains[-1].origin.fingerprint != origin.fingerprint)
        method = job.methods["adapt"]
        return cls(
            base,
            adapted,
            domains[0],
            domains[1],
            {} if job.target.name in changed else answers_by_epoch(out, job),
            method_named(method).shared_encoder if method in METHODS else job.shared_encoder,
            Randomization(**job.settings.get("pretrain", {}).get("randomization") or {}),
            f"The data of {' and '.join(changed)} have changed since training." * bool(changed),
        )

    @cached_property
    def before(self) -> Evaluation:
        return evaluate(self.base, self.target.test.sample(SAMPLE))

    @cached_property
    def after(self) -> Evaluation:
        return evaluate(self.adapted, self.before.split)

    @property
    def rows(self) -> tuple[str, np.ndarray]:
        """What answers are set against: the labels, or without them the base model's answers."""
        if UNKNOWN not in self.before.split.labels:
            return "true class", self.before.labels
        return "base model's answer", self.before.predictions


def _own_encoder(job: SavedJob) -> Any:
    """Only from this machine's copy of code that its user has run: a run folder may be anyone's."""
    code = str(job.revisions.get("encoder", ""))
    if not code or is_backbone(job.settings["encoder"]):
        return None
    name, copy = job.settings["encoder"], files.cache_folder() / "parts" / code
    if not re.fullmatch("[0-9a-f]+", code) or not copy.is_dir():
        raise AddalibError(
            f"This run has the encoder {name}, whose code has not been run on this machine. If you "
            "trust it, open its experiment file first, as with `addalib run FILE --dry-run`."
        )
    return parts.load(name, copy).value
