"""The analysis stage: score both models on both domains, and write the job's record."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from addalib import files
from addalib.batch.jobs import Job
from addalib.batch.saved import PICTURES_FILE
from addalib.batch.stages import adapted_model, base_model
from addalib.data.domain import UNKNOWN
from addalib.data.own import name_within
from addalib.data.thumbnails import with_originals
from addalib.evaluation import Evaluation, cross_count, evaluate
from addalib.methods import method_named
from addalib.models import Model
from addalib.parts import Part
from addalib.runtime import computing
from addalib.study import Picture, as_curves, paper
from addalib.study.features import centroid_distances, domain_distance, purity
from addalib.study.gradcam import grad_cam, side_share
from addalib.study.records import RECORD_FILE, Attention, Panel, Record
from addalib.verdict import judge

FEATURE_SAMPLE = 2000  # the same for every domain, as purity grows with the number of points
ATTENTION_SAMPLE = 1000
UNLABELLED_SAMPLE = 10_000
TO_LABEL = 50


@dataclass(frozen=True, repr=False)
class Analysis:
    job: Job
    base: Model
    adapted: Model
    in_domain: Evaluation
    baseline: Evaluation
    adapted_target: Evaluation
    adapted_source: Evaluation
    pictures: dict[str, Picture] = field(default_factory=dict)

    @property
    def source_after(self) -> Evaluation:
        """The source features that the method has matched the target's to."""
        shared = method_named(self.job.settings.adapt.method).shared_encoder
        return self.adapted_source if shared else self.in_domain

    @cached_property
    def scored(self) -> tuple[Evaluation, Evaluation]:
        """Both models on the target images that have a label, or on all if none has."""
        split = self.baseline.split
        chosen = (split.labels != UNKNOWN) | (not split.labelled)
        return self.baseline[chosen], self.adapted_target[chosen]

    @cached_property
    def record(self) -> Record:
        job, history, (before, after) = self.job, self.adapted.history, self.scored
        pretrained, adapted = _environment(self.base), _environment(self.adapted)
        methods = job.settings.pretrain.method, job.settings.adapt.method
        answers = self.baseline.predictions, self.adapted_target.predictions
        with_labels: dict[str, Any] = {}
        if after.split.labelled:
            with_labels = {
                "baseline": _panel(before),
                "adapted_target": _panel(after),
                "fixed": int((after.correct & ~before.correct).sum()),
                "broken": int((before.correct & ~after.correct).sum()),
                "attention_before": _attention(self.base, before),
                "attention_after": _attention(self.adapted, after),
            }
        return Record(
            **dict(job.identity),
            **with_labels,
            job=job.analysis_folder.name,
            classes=list(self.base.classes),
            in_domain=_panel(self.in_domain),
            adapted_source=_panel(self.adapted_source),
            answers=cross_count(*answers, len(self.base.classes)).tolist(),
            statistics_per_domain=bool(self.adapted.source_statistics),
            distance_before=_distance(self.in_domain, self.baseline),
            distance_after=_distance(self.source_after, self.adapted_target),
            pretrain_curves=as_curves(self.base.history.rows),
            adapt_curves=as_curves(history.rows),
            pretrain_seconds=round(self.base.history.seconds, 1),
            adapt_seconds=round(history.seconds, 1),
            environment=adapted,
            pretrain_environment={} if pretrained == adapted else pretrained,
            notes=job.run.experiment.notes,
            **self._judgement(),
            descriptions={f"{m}": m.value.__doc__ or "" for m in methods if isinstance(m, Part)},
        )

    def _judgement(self) -> dict[str, Any]:
        if not self.job.run.experiment.judge:
            return {}
        target, place = self.job.domains()[1], self.job.run.experiment.domains[self.job.target]
        with computing(self.job.compute.model_copy(update={"precision": "float32"})):
            found: dict[str, Any] = {
                "verdict": judge(self.base, self.adapted, target.train.images).verdict
            }
        images = with_originals(target.train.images)
        if target.test.labelled or not images.originals:
            return found
        rows = np.sort(np.random.default_rng(0).permutation(images.rows)[:TO_LABEL]).tolist()
        if not target.origin.files:
            return found | {"to_label": [*map(str, rows)]}
        names = [name_within(Path(place), images.originals.pictures[row]) for row in rows]
        names = [name.encode(errors="replace").decode() for name in names]
        return found | {"to_label": names, "sheet": f"to-label/{self.job.target}.csv"}

    def picture(self, figure: Any, kind: str, caption: str) -> Picture:
        """Title and name a figure, with the paper's number if it has one. `save` writes it."""
        job, name = self.job, f"{kind}-{self.job.source}-{self.job.target}"
        figure.suptitle(f"{self.record.title}, recipe {job.recipe}, seed {job.seed}", weight="bold")
        number = paper.FIGURES.get((kind, job.source, job.target))
        if number and job.settings.adapt.method == "adda":
            name, caption = f"figure-{number}-{name}", f"Figure {number}. {caption}"
        self.pictures[name] = Picture.of(figure, name, caption)
        return self.pictures[name]

    def save(self, replace_pictures: bool = False) -> None:
        """The record goes last: it marks the stage as finished."""
        folder = self.job.analysis_folder
        if self.pictures and (replace_pictures or not (folder / PICTURES_FILE).exists()):
            for picture in self.pictures.values():
                for name, content in picture.files().items():
                    files.write(folder / name, content)
            files.write(folder / PICTURES_FILE, json.dumps([*self.pictures]))
        files.write(folder / RECORD_FILE, self.record.model_dump_json() + "\n")


def analyse(job: Job) -> Analysis:
    """Scores in float32, so that a model's accuracy does not depend on the hardware."""
    base, adapted, limits = base_model(job), adapted_model(job), job.run.experiment.test_images
    tests = zip(job.domains(), (job.source, job.target), strict=True)
    source, target = (domain.test[: limits.get(name)] for domain, name in tests)
    unknown = np.random.default_rng(0).permutation(np.flatnonzero(target.labels == UNKNOWN))
    source = source.with_labels()
    target = target[np.delete(np.arange(len(target)), unknown[UNLABELLED_SAMPLE:])]
    pairs = (base, source), (base, target), (adapted, target), (adapted.for_source(), source)
    with computing(job.compute.model_copy(update={"precision": "float32"})):
        first, second, third, fourth = (evaluate(*pair, job.settings.scoring) for pair in pairs)
    return Analysis(job, base, adapted, first, second, third, fourth)


def _environment(model: Model) -> dict[str, Any]:
    """As the model recorded it when it was trained. One of format 1 knows only its device."""
    history, of_the_code = model.history, ("method", "revision", "training")
    origin = {key: value for key, value in history.origin.items() if key not in of_the_code}
    return origin | {"device": history.device, "precision": history.precision}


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
    right, wrong = (maps[chosen & maps.any((1, 2))] for chosen in (sample.correct, ~sample.correct))
    return Attention(
        right=side_share(right), wrong=side_share(wrong), n_right=len(right), n_wrong=len(wrong)
    )
