"""Observers: what is measured between epochs, for the curves alone.

The loop hands an observer a copy of the model and only stores what it returns, so the labels
that an observer holds cannot reach training.
"""

import numpy as np

from addalib.data.domain import Split
from addalib.evaluation import evaluate
from addalib.loop import Observer
from addalib.models import Model

SAMPLE = 2000  # test images from each domain: about one point of sampling error


def pretraining_observer(source_test: Split) -> Observer:
    sample = source_test.sample(SAMPLE)
    return lambda model: {"source_accuracy": evaluate(model, sample).accuracy}


def adaptation_observer(base: Model, source_test: Split, target_test: Split) -> Observer:
    on_source, target = pretraining_observer(source_test), target_test.sample(SAMPLE)
    before = evaluate(base, target).predictions

    def observe(model: Model) -> dict[str, float]:
        result = evaluate(model, target)
        signals = label_free_signals(result.probabilities, before)
        return on_source(model) | {"target_accuracy": result.accuracy} | signals

    return observe


def label_free_signals(probabilities: np.ndarray, before: np.ndarray) -> dict[str, float]:
    """Each runs from 0 to 1.

    entropy: how unsure the model is. spread: how evenly its answers cover the classes.
    drift: the share of answers that differ from the base model's.
    """
    answers = probabilities.argmax(1)
    shares = np.bincount(answers, minlength=probabilities.shape[1]) / len(answers)
    return {
        "entropy": float(_entropy(probabilities).mean()),
        "spread": float(_entropy(shares)),
        "drift": float((answers != before).mean()),
    }


def _entropy(shares: np.ndarray) -> np.ndarray:
    return -(shares * np.log(shares.clip(1e-12))).sum(-1) / np.log(shares.shape[-1])
