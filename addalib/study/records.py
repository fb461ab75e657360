"""The small JSON record of one recipe, shift and seed. Tables and verdicts need nothing else."""

from collections.abc import Iterable
from itertools import product
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ValidationError, model_validator

from addalib.errors import AddalibError
from addalib.study import paper
from addalib.study.identity import Identity
from addalib.verdict import Verdict

RECORD_FILE = "record.json"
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

    right: float | None = None  # over right answers; None if there were none
    wrong: float | None = None
    n_right: int | None = None  # the images behind each
    n_wrong: int | None = None


class Record(Identity):
    format: Literal[1, 2] = 2
    job: str  # the analysis folder, whose name ends in the job's hash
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
    environment: dict[str, Any]  # of the adaptation; in format 1, of the analysis
    pretrain_environment: dict[str, Any] = {}  # where that differs
    descriptions: dict[str, str] = {}  # the docstrings of a user's methods
    answers: list[list[int]] = []  # a row for each answer of the base model, a column for the other
    notes: list[str] = []  # the experiment's
    verdict: Verdict | None = None  # if the experiment asks for one
    to_label: list[str] = []  # random images of a target that has no labels
    sheet: str = ""  # the file in the run folder that lists them first
    # The rest needs labels of the target.
    baseline: Panel | None = None  # the base model on the target
    adapted_target: Panel | None = None
    fixed: int = 0  # target test images that adaptation put right
    broken: int = 0  # and those that it put wrong
    attention_before: Attention = Attention()
    attention_after: Attention = Attention()

    @model_validator(mode="after")
    def _with_revisions(self) -> Self:
        """Format 1 does not state them, but they went into the job's hash."""
        if not self.revisions:
            released = {s: 1 + (m in ("aae", "sfa")) for s, m in self.methods.items()}
            self.revisions = dict.fromkeys(released, 1)
            limits = product((None, self.in_domain.size), (None, self.target_size))
            if self.job not in map(self.analysis_folder, limits):
                self.revisions = dict(released)
        return self

    @property
    def labelled(self) -> bool:
        return self.baseline is not None

    @property
    def target_size(self) -> int:
        return self.baseline.size if self.baseline else int(np.sum(self.answers))

    @property
    def follows_paper(self) -> bool:
        return not self.settings and self.shift in paper.TABLE_2

    @property
    def gain(self) -> float:
        return self.panel("adapted_target").accuracy - self.panel("baseline").accuracy

    @property
    def drop(self) -> float:
        return self.in_domain.accuracy - self.adapted_source.accuracy

    @property
    def oracle(self) -> tuple[float, float]:
        """The best observed epoch and its accuracy. Only the target's labels can tell it."""
        return self._at_best(self.curve("target_accuracy"))

    @property
    def selected(self) -> tuple[float, float]:
        """The epoch that the label-free score of `signals.Selection` picks, and its accuracy."""
        if "information" in self.adapt_curves:
            return self._at_best(self.curve("information"))
        return self._at_best(self.curve("spread") - self.curve("entropy"))

    def panel(self, name: str) -> Panel:
        return getattr(self, name)

    def curve(self, name: str) -> np.ndarray:
        """NaN where it was not measured."""
        return np.array(
            self.adapt_curves.get(name, [None] * len(self.adapt_curves["epoch"])), float
        )

    def _at_best(self, scores: np.ndarray) -> tuple[float, float]:
        best = np.nan_to_num(scores, nan=-np.inf).argmax()
        return float(self.curve("epoch")[best]), float(self.curve("target_accuracy")[best])


def as_curves(rows: list[dict[str, float]]) -> Curves:
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [round(row[name], 4) if name in row else None for row in rows] for name in names}


def read_saved[Saved: BaseModel](kind: type[Saved], path: Path) -> Saved:
    try:
        return kind.model_validate_json(path.read_bytes())
    except ValidationError as error:
        problem = error.errors()[0]
        raise AddalibError(
            f"{path} is not a record that this addalib can read: "
            f"{'.'.join(map(str, problem['loc']))} {problem['msg']}"
        ) from None


def recorded(folder: Path) -> list[Record]:
    """What a folder last reported; without a report, the latest analysis of each of its runs."""
    reported = [read_saved(Record, path) for path in sorted(folder.glob("records/*.json"))]
    analysed = sorted(folder.glob(f"analysis/*/{RECORD_FILE}"), key=lambda p: p.stat().st_mtime)
    latest = (read_saved(Record, path) for path in analysed)
    return reported or [*{record.name: record for record in latest}.values()]


def in_order(records: Iterable[Record]) -> list[Record]:
    """The paper's protocol or method first. Refuses records that must not be averaged."""
    ordered = sorted(
        records, key=lambda r: (bool(r.settings), r.recipe != "adda", r.recipe, r.shift, r.seed)
    )
    seen: dict[str, tuple[object, Record]] = {}
    for record in ordered:
        if record.name in seen:
            raise AddalibError(f"There are two records of {record.name}. Remove one.")
        facts = {
            record.name: None,
            f"settings of {record.recipe}": (record.settings, record.compute),
            f"revision of {record.recipe}": (record.training_version, record.revisions),
            **{
                f"{record.settings.get('usps', '')} {side.name} data".strip(): side.fingerprint
                for side in (record.source, record.target)
            },
            f"{record.source.name} data as a source": record.in_domain.size,
            f"{record.target.name} data as a target": record.target_size,
        }
        for what, value in facts.items():
            expected, first = seen.setdefault(what, (value, record))
            if value != expected:
                raise AddalibError(
                    f"The records {first.name} and {record.name} differ in their {what}, "
                    "so they cannot share a table."
                )
    return ordered
