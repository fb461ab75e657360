"""What a model's answers on the target say without any labels."""

import numpy as np

EVEN_SPREAD = 0.92  # as if eight of ten classes were there, or two were two to one
UNSURE_ENTROPY = 0.6  # answers this unsure say nothing of the classes' shares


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


def seems_uneven(base_spread: float, base_entropy: float) -> bool:
    """Whether the base model's answers suggest that some classes are far commoner than others."""
    return base_spread < EVEN_SPREAD and base_entropy <= UNSURE_ENTROPY


def entropy(shares: np.ndarray) -> float:
    return float(-(shares * np.log(shares.clip(1e-12))).sum(-1).mean() / np.log(shares.shape[-1]))


def spread(probabilities: np.ndarray) -> float:
    counts = np.bincount(probabilities.argmax(1), minlength=probabilities.shape[1])
    return entropy(counts / len(probabilities))
