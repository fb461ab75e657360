"""Plain words for how an adaptation went, from signals that need no target labels."""

import numpy as np

from addalib.records import Curves, UnlabelledRecord
from addalib.signals import entropy, seems_uneven

COLLAPSED_SPREAD = 0.7  # as if only five of ten classes were ever answered
DISCRIMINATOR_WINS = 0.9
DISCRIMINATOR_GUESSES = 0.6
FAR_DRIFT = 0.5
CLEAR_CHANGE = 0.1  # in spread or entropy


def late_discriminator_accuracy(curves: Curves) -> float | None:
    """Over the last tenth of the epochs. None for a method with no discriminator of domains."""
    if "discriminator_accuracy" not in curves:
        return None
    accuracies = np.array(curves["discriminator_accuracy"][1:], float)
    return float(accuracies[-max(1, len(accuracies) // 10) :].mean())


def reading(curves: Curves) -> str:
    accuracy = late_discriminator_accuracy(curves)
    first_spread, spread = (curves["spread"][index] or 0.0 for index in (0, -1))
    drift = curves["drift"][-1] or 0.0
    sentences = [] if accuracy is None else [_game(accuracy)]
    if spread < COLLAPSED_SPREAD:
        sentences.append(
            f"The answers have collapsed onto a few classes (spread {spread:.2f}, against "
            f"{first_spread:.2f} before adapting), unless the target itself is that uneven."
        )
    sentences.append(f"{drift:.0%} of the answers differ from the base model's.")
    if drift > FAR_DRIFT:
        sentences.append("With so many changed, classes may have been matched to the wrong ones.")
    return " ".join(sentences)


def advice(record: UnlabelledRecord) -> str:
    """Which model to use, when no label can settle it."""
    answers = np.array(record.answers)
    before, after = (entropy(answers.sum(axis) / answers.sum()) for axis in (1, 0))
    doubts = record.adapt_curves["entropy"][0] or 0.0, record.final("entropy")
    safer = "The base model is the safer choice"
    if doubts[1] > doubts[0] + CLEAR_CHANGE:
        return f"{safer}: adapting has made the answers less certain."
    if _guesses_the_balance(record) and seems_uneven(before, doubts[0]):
        return (
            "The base model's answers suggest that some classes are far commoner than others. If "
            "so, use the adapted model. If not, run again with --set adapt.target_classes=even."
        )
    if after < before - CLEAR_CHANGE:
        return f"{safer}: adapting has gathered the answers onto fewer classes."
    if after > before + CLEAR_CHANGE:
        return (
            "Use the adapted model if your classes are about equally common. If they are not, the "
            "base model is the safer choice: adapting has evened out the answers."
        )
    if 1 - answers.trace() / answers.sum() > FAR_DRIFT:
        return "Neither model is a safe choice: they disagree on most images. Check some by eye."
    return "Nothing in the label-free signals speaks against the adapted model."


def _guesses_the_balance(record: UnlabelledRecord) -> bool:
    settings = record.settings.get("adapt", {})
    return settings.get("method") == "self-training" and "target_classes" not in settings


def _game(accuracy: float) -> str:
    if accuracy >= DISCRIMINATOR_WINS:
        game = "The discriminator wins: it still tells the domains apart"
    elif accuracy > DISCRIMINATOR_GUESSES:
        game = "The domains overlap in part: the discriminator does better than a guess"
    else:
        game = "The domains overlap: the discriminator does little better than a guess"
    return f"{game} (right {accuracy:.0%} of the time, where a guess gets 50%)."
