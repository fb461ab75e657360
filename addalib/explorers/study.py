"""What the explorers look at: one shift's two models, its images and its answers by epoch."""

import json
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from addalib.curves import SAMPLE
from addalib.data.domain import Domain
from addalib.evaluation import Evaluation, evaluate
from addalib.jobs import ANSWERS_FOLDER, Job
from addalib.methods import method_named
from addalib.models import Model
from addalib.settings import Randomization
from addalib.stages import adapted_model, base_model


@dataclass(frozen=True, repr=False)
class Study:
    base: Model
    adapted: Model
    source: Domain
    target: Domain
    answers: dict[int, np.ndarray] = field(default_factory=dict)  # see adaptation_observer
    shared_encoder: bool = False
    randomization: Randomization = Randomization()

    @classmethod
    def of(cls, job: Job) -> "Study":
        paths = (job.adapt_folder / ANSWERS_FOLDER).glob("[0-9]*.json")
        return cls(
            base_model(job),
            adapted_model(job),
            job.run.domain(job.source),
            job.run.domain(job.target),
            {int(path.stem): np.array(json.loads(path.read_bytes())) for path in paths},
            method_named(job.settings.adapt.method).shared_encoder,
            job.settings.pretrain.randomization or Randomization(),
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
        if self.before.split.labelled:
            return "true class", self.before.labels
        return "base model's answer", self.before.predictions
