"""Observers: what is measured between epochs, for the curves alone.

The loop hands an observer a copy of the model and only stores what it returns, so the labels
that an observer holds cannot reach training.
"""

from collections.abc import Callable

import numpy as np

from addalib.data.domain import Split
from addalib.evaluation import evaluate
from addalib.loop import Observer
from addalib.models import Model
from addalib.signals import label_free_signals

SAMPLE = 2000  # test images from each domain: about one point of sampling error


def pretraining_observer(source_test: Split) -> Observer:
    sample = source_test.sample(SAMPLE)
    return lambda model: {"source_accuracy": evaluate(model, sample).accuracy}


def adaptation_observer(
    base: Model,
    source_test: Split,
    target_test: Split,
    keep: Callable[[int, np.ndarray], object] = lambda epoch, answers: None,
) -> Observer:
    """`keep` is given each observed epoch's answers on the target's sample."""
    on_source, target = pretraining_observer(source_test), target_test.sample(SAMPLE)
    before = evaluate(base, target).predictions

    def observe(model: Model) -> dict[str, float]:
        result = evaluate(model, target)
        keep(len(model.history.rows), result.predictions)
        signals = label_free_signals(result.probabilities, before)
        if not target.labelled:
            return signals
        return on_source(model.for_source()) | {"target_accuracy": result.accuracy} | signals

    return observe
