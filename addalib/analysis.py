"""The analysis stage: score both models on both domains, and write the job's record."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from addalib import files
from addalib.evaluation import Evaluation, cross_count, evaluate
from addalib.features import centroid_distances, domain_distance, purity
from addalib.gradcam import grad_cam, side_share
from addalib.jobs import RECORD_FILE, TRAINING_VERSION, Job
from addalib.methods import method_named
from addalib.models import Model
from addalib.provenance import environment
from addalib.records import Attention, Outcome, Panel, Record, UnlabelledRecord, as_curves
from addalib.runtime import computing
from addalib.stages import adapted_model, base_model

FEATURE_SAMPLE = 2000  # the same for every domain, as purity grows with the number of points
ATTENTION_SAMPLE = 1000
UNLABELLED_SAMPLE = 10_000


@dataclass(frozen=True, repr=False)
class Analysis:
    job: Job
    base: Model
    adapted: Model
    in_domain: Evaluation
    baseline: Evaluation
    adapted_target: Evaluation
    adapted_source: Evaluation

    @property
    def source_after(self) -> Evaluation:
        """The source features that the method has matched the target's to."""
        shared = method_named(self.job.settings.adapt.method).shared_encoder
        return self.adapted_source if shared else self.in_domain

    @cached_property
    def record(self) -> Outcome:
        before, after = self.baseline, self.adapted_target
        if not after.split.labelled:
            answers = cross_count(before.predictions, after.predictions, len(self.base.classes))
            return UnlabelledRecord(**self._facts(), answers=answers.tolist())
        return Record(
            **self._facts(),
            baseline=_panel(before),
            adapted_target=_panel(after),
            fixed=int((after.correct & ~before.correct).sum()),
            broken=int((before.correct & ~after.correct).sum()),
            attention_before=_attention(self.base, before),
            attention_after=_attention(self.adapted, after),
        )

    def _facts(self) -> dict[str, Any]:
        job, history = self.job, self.adapted.history
        settings = job.settings.model_copy(update={"shifts": None, "compute": None}).changes()
        shared = job.run.experiment.changes()
        return {
            "recipe": job.recipe,
            "source": job.run.origins[job.source],
            "target": job.run.origins[job.target],
            "seed": job.seed,
            "job": job.analysis_folder.name,
            "training_version": TRAINING_VERSION,
            "settings": settings | {k: shared[k] for k in ("image", "score_on") if k in shared},
            "compute": job.compute.changes(),
            "classes": list(self.base.classes),
            "in_domain": _panel(self.in_domain),
            "adapted_source": _panel(self.adapted_source),
            "statistics_per_domain": bool(self.adapted.source_statistics),
            "distance_before": _distance(self.in_domain, self.baseline),
            "distance_after": _distance(self.source_after, self.adapted_target),
            "pretrain_curves": as_curves(self.base.history.rows),
            "adapt_curves": as_curves(history.rows),
            "pretrain_seconds": round(self.base.history.seconds, 1),
            "adapt_seconds": round(history.seconds, 1),
            "environment": environment()
            | {"device": history.device, "precision": history.precision},
        }

    def save(self) -> None:
        files.write(self.job.analysis_folder / RECORD_FILE, self.record.model_dump_json() + "\n")


def analyse(job: Job) -> Analysis:
    """Scores in float32, so that a model's accuracy does not depend on the hardware."""
    base, adapted = base_model(job), adapted_model(job)
    limits = job.run.experiment.test_images
    source, target = (job.run.domain(n).test[: limits.get(n)] for n in (job.source, job.target))
    target = target if target.labelled else target.sample(UNLABELLED_SAMPLE)
    pairs = (base, source), (base, target), (adapted, target), (adapted.for_source(), source)
    with computing(job.compute.model_copy(update={"precision": "float32"})):
        scores = [evaluate(model, split, job.settings.scoring) for model, split in pairs]
    return Analysis(job, base, adapted, *scores)


def _panel(result: Evaluation) -> Panel:
    sample = result.sample(FEATURE_SAMPLE)
    points = sample.features, sample.split.labels, len(sample.split.classes)
    return Panel(
        confusion=result.confusion.tolist(),
        purity=np.round(purity(*points), 4).tolist(),
        centroid_distances=np.round(centroid_distances(*points), 4).tolist(),
    )


def _distance(*domains: Evaluation) -> float:
    return round(domain_distance(*(each.sample(FEATURE_SAMPLE).features for each in domains)), 4)


def _attention(model: Model, result: Evaluation) -> Attention:
    sample = result.sample(ATTENTION_SAMPLE)
    maps = grad_cam(model, sample.split.images, sample.predictions)
    return Attention(
        right=side_share(maps[sample.correct]), wrong=side_share(maps[~sample.correct])
    )
