"""Score published models again, and compare them with their records."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from addalib.batch.published import published_files, published_records
from addalib.data.cache import load_domain
from addalib.evaluation import Evaluation, evaluate
from addalib.runtime import computing, on_all_cores
from addalib.settings import Compute
from addalib.store import load_model
from addalib.study.records import Panel, Record

# Of the answers. Another CPU, or another copy of a data set, rounds near ties the other way.
MOST_MOVED = 0.005


@dataclass(frozen=True)
class Comparison:
    """One model on one domain."""

    record: Record
    measure: str
    whole: Evaluation  # on all of this machine's test images, which may be more than the record's

    @property
    def published(self) -> Panel:
        return self.record.panel(self.measure)

    @property
    def now(self) -> Evaluation:
        return self.whole[: self.published.size]

    @property
    def moved(self) -> int:
        """Answers that would have to move for the confusion matrices to be equal."""
        return int(np.maximum(self.published.counts - self.now.confusion, 0).sum())

    @property
    def agrees(self) -> bool:
        same_labels = np.array_equal(self.published.counts.sum(1), self.now.confusion.sum(1))
        return same_labels and self.moved <= MOST_MOVED * self.published.size


def compare(folder: Path, data: Path | None) -> Iterator[Comparison]:
    domain = cache(load_domain)

    def scored(path: Path, name: str, as_source: bool) -> Evaluation:
        model = load_model(path)
        with computing(on_all_cores(Compute(device="cpu", precision="float32"))):
            test = domain(name, data, model.image).test
            return evaluate(model.for_source() if as_source else model, test)

    on_own_domain = cache(scored)  # shifts share their base models
    for record in published_records(folder):
        base, adapted, _ = published_files(folder, record)
        source, target = record.source.place, record.target.place
        yield Comparison(record, "in_domain", on_own_domain(base, source, True))
        yield Comparison(record, "baseline", scored(base, target, False))
        yield Comparison(record, "adapted_target", scored(adapted, target, False))
        yield Comparison(record, "adapted_source", scored(adapted, source, True))
