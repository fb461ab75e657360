"""What a model's answers on the target say without any labels."""

import numpy as np


def label_free_signals(probabilities: np.ndarray, before: np.ndarray) -> dict[str, float]:
    """Each runs from 0 to 1.

    entropy: how unsure the model is. spread: how evenly its answers cover the classes.
    drift: the share of answers that differ from the base model's.
    """
    return {
        "entropy": entropy(probabilities),
        "spread": spread(probabilities),
        "drift": float((probabilities.argmax(1) != before).mean()),
    }


def entropy(shares: np.ndarray) -> float:
    return float(-(shares * np.log(shares.clip(1e-12))).sum(-1).mean() / np.log(shares.shape[-1]))


def spread(probabilities: np.ndarray) -> float:
    counts = np.bincount(probabilities.argmax(1), minlength=probabilities.shape[1])
    return entropy(counts / len(probabilities))
