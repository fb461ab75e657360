"""Plain sentences about one adaptation. Each is chosen and filled by the result it is about."""

import numpy as np

from addalib.study.findings import CLEAR_CHANGE
from addalib.study.records import Curves
from addalib.study.statistics import paired_interval

NARROW_SPREAD = 0.7  # as if only five of ten classes were ever answered
DISCRIMINATOR_WINS = 0.9
DISCRIMINATOR_GUESSES = 0.6


def late_discriminator_accuracy(curves: Curves) -> float:
    """Over the last tenth of the epochs. NaN for a method with no discriminator of domains."""
    accuracies = np.array(curves.get("discriminator_accuracy", [None, None])[1:], float)
    return float(accuracies[-max(1, len(accuracies) // 10) :].mean())


def reading(curves: Curves) -> str:
    """From the signals that need no target labels."""
    accuracy = late_discriminator_accuracy(curves)
    before, after = (curves["spread"][index] or 0.0 for index in (0, -1))
    drift, sentences = curves["drift"][-1] or 0.0, []
    if not np.isnan(accuracy):
        game = "The domains overlap: the discriminator does little better than a guess"
        if accuracy >= DISCRIMINATOR_WINS:
            game = "The discriminator wins: it still tells the domains apart"
        elif accuracy > DISCRIMINATOR_GUESSES:
            game = "The domains overlap in part: the discriminator does better than a guess"
        sentences.append(f"{game} (right {accuracy:.0%} of the time, where a guess gets 50%).")
    if after < NARROW_SPREAD:
        change = "cover only a few classes, as the base model's did"
        if abs(after - before) > CLEAR_CHANGE:
            wider = "cover more classes than the base model's, but still only a few"
            change = wider if after > before else "have gathered onto a few classes"
        sentences.append(f"The answers {change} (spread {before:.2f} before, {after:.2f} after).")
    sentences.append(f"{drift:.0%} of the answers differ from the base model's.")
    return " ".join(sentences)


def outcome(before: np.ndarray, after: np.ndarray, fixed: int, classes: list[str]) -> str:
    """From the two confusion matrices on the target, and the count of images put right."""
    count, broken = int(after.sum()), fixed - int(after.trace() - before.trace())
    gain, margin = paired_interval(fixed, broken, count)
    effect = "helps" if gain > margin else "harms" if gain < -margin else "has no clear effect"
    # Rounded as a share, so that a tie goes the same way as in the figures' titles.
    start, end = (round(int(counts.trace()) / count, 3) for counts in (before, after))
    text = (
        f"Adapting {effect}: the target accuracy goes from {start:.1%} to {end:.1%}, "
        f"a change of {100 * gain:+.1f} ± {100 * margin:.1f} points "
        f"on {count:,} images ({fixed:,} put right, {broken:,} put wrong)."
    )
    errors = after - np.diag(after.diagonal())
    lost = np.flatnonzero(2 * errors.max(1) > after.sum(1))  # mostly read as one other class
    cases = [
        f"{errors[row].max():,} of the {after[row].sum():,} images of “{classes[row]}” are read as "
        f"“{classes[errors[row].argmax()]}”"
        for row in sorted(lost, key=lambda row: -errors[row].max())
    ]
    more = f", and {len(cases) - 2} more classes are mostly read as another" * (len(cases) > 3)
    return f"{text} Afterwards, {'; '.join(cases[: 2 if more else 3])}{more}." if cases else text
