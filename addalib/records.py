"""The small JSON record of one recipe, shift and seed. Tables and verdicts need nothing else."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, TypeAdapter, ValidationError

from addalib import paper
from addalib.data.catalogue import Origin, shift_title
from addalib.errors import AddalibError

Curves = dict[str, list[float | None]]  # a value for each epoch, or None where none was measured


class Panel(BaseModel):
    """One model on one domain's test images."""

    confusion: list[list[int]]  # a row for each true class
    purity: list[float]  # for each class: the share of ten nearest neighbours with the same label
    centroid_distances: list[float]  # for each pair of classes, in SciPy's condensed order

    @property
    def counts(self) -> np.ndarray:
        return np.array(self.confusion)

    @property
    def size(self) -> int:
        return int(self.counts.sum())

    @property
    def accuracy(self) -> float:
        return float(self.counts.trace() / self.size)

    @property
    def recall(self) -> np.ndarray:
        return self.counts.diagonal() / self.counts.sum(1).clip(1)

    @property
    def balanced_accuracy(self) -> float:
        return float(self.recall[self.counts.any(1)].mean())

    @property
    def floor(self) -> float:
        """The accuracy of always answering the commonest class."""
        return float(self.counts.sum(1).max() / self.size)

    @property
    def relabelled_accuracy(self) -> float:
        """After the best one-to-one renaming of answers. Well above `accuracy`: classes swapped."""
        from scipy.optimize import linear_sum_assignment

        return float(self.counts[linear_sum_assignment(self.counts, True)].sum() / self.size)

    @property
    def mean_purity(self) -> float:
        return float(np.average(self.purity, weights=self.counts.sum(1)))


class Attention(BaseModel):
    """Mean share of Grad-CAM weight in the left and right quarters of the map, on the target."""

    right: float | None  # over right answers; None if there were none
    wrong: float | None


class Outcome(BaseModel):
    """What can be known of a job with or without the target's labels."""

    format: Literal[1] = 1
    recipe: str
    source: Origin
    target: Origin
    seed: int
    job: str  # the analysis folder, whose name ends in the job's hash
    training_version: int
    settings: dict[str, Any]  # what differs from the paper's protocol
    compute: dict[str, Any]
    classes: list[str]
    in_domain: Panel  # the base model on the source
    adapted_source: Panel
    statistics_per_domain: bool = False  # of batch normalization: adapted_source has its own
    distance_before: float
    distance_after: float
    pretrain_curves: Curves
    adapt_curves: Curves
    pretrain_seconds: float
    adapt_seconds: float
    environment: dict[str, Any]

    @property
    def name(self) -> str:
        return f"{self.recipe}-{self.source.name}-{self.target.name}-{self.seed}"

    @property
    def shift(self) -> tuple[str, str]:
        return self.source.name, self.target.name

    @property
    def title(self) -> str:
        return shift_title(*self.shift)

    @property
    def method(self) -> str:
        return self.settings.get("adapt", {}).get("method", "adda")

    @property
    def target_size(self) -> int:
        raise NotImplementedError

    def final(self, curve: str) -> float:
        return self.adapt_curves[curve][-1] or 0.0


class UnlabelledRecord(Outcome):
    answers: list[list[int]]  # a row for each answer of the base model, a column for the adapted

    @property
    def target_size(self) -> int:
        return int(np.sum(self.answers))


class Record(Outcome):
    baseline: Panel  # the base model on the target
    adapted_target: Panel
    fixed: int  # target test images that adaptation put right
    broken: int  # and those that it put wrong
    attention_before: Attention
    attention_after: Attention

    @property
    def target_size(self) -> int:
        return self.baseline.size

    @property
    def follows_paper(self) -> bool:
        return not self.settings and self.shift in paper.TABLE_2

    @property
    def gain(self) -> float:
        return self.adapted_target.accuracy - self.baseline.accuracy

    @property
    def drop(self) -> float:
        return self.in_domain.accuracy - self.adapted_source.accuracy

    @property
    def oracle(self) -> tuple[float, float]:
        """The best observed epoch and its accuracy. Only the target's labels can tell it."""
        return self._at_best(self._curve("target_accuracy"))

    @property
    def selected(self) -> tuple[float, float]:
        """The epoch that the label-free score of `selection.Selection` picks, and its accuracy."""
        if "information" in self.adapt_curves:
            return self._at_best(self._curve("information"))
        return self._at_best(self._curve("spread") - self._curve("entropy"))

    def panel(self, name: str) -> Panel:
        return getattr(self, name)

    def _curve(self, name: str) -> np.ndarray:
        return np.array(self.adapt_curves[name], float)

    def _at_best(self, scores: np.ndarray) -> tuple[float, float]:
        best = np.nanargmax(scores)
        return float(self._curve("epoch")[best]), float(self._curve("target_accuracy")[best])


_EITHER: TypeAdapter[Outcome] = TypeAdapter(Record | UnlabelledRecord)


def worded(text: str, records: Iterable[Outcome]) -> str:
    """The paper's names for the adapted model, unless another method made one of them."""
    if all(record.method == "adda" for record in records):
        return text
    return text.replace("ADDA model", "adapted model").replace("ADDA", "Adapted")


def as_curves(rows: list[dict[str, float]]) -> Curves:
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [round(row[name], 4) if name in row else None for row in rows] for name in names}


def read_records(paths: Iterable[Path]) -> list[Outcome]:
    """Sorted, the paper's protocol or method first. Refuses records that must not be averaged."""
    records = []
    for path in paths:
        try:
            records.append(_EITHER.validate_json(path.read_bytes()))
        except ValidationError as error:
            problem = error.errors()[0]
            raise AddalibError(
                f"{path} is not a record that this addalib can read: "
                f"{'.'.join(map(str, problem['loc']))} {problem['msg']}"
            ) from None
    records.sort(key=lambda r: (bool(r.settings), r.recipe != "adda", r.recipe, r.shift, r.seed))
    _check_alike(records)
    return records


def _check_alike(records: list[Outcome]) -> None:
    seen: dict[str, tuple[object, Outcome]] = {}
    for record in records:
        if record.name in seen:
            raise AddalibError(f"There are two records of {record.name}. Remove one.")
        settings = record.settings, record.compute, record.training_version
        facts = {
            record.name: None,
            f"settings of {record.recipe}": settings,
            f"{record.source.name} data": (record.source.fingerprint, record.in_domain.size),
            f"{record.target.name} data": (record.target.fingerprint, record.target_size),
        }
        for what, value in facts.items():
            expected, first = seen.setdefault(what, (value, record))
            if value != expected:
                raise AddalibError(
                    f"The records {first.name} and {record.name} differ in their {what}, "
                    "so they cannot share a table."
                )
