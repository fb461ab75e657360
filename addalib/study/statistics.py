"""Means and intervals over seeds, and over images."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special


@dataclass(frozen=True)
class Estimate:
    mean: float
    margin: float  # half the 95% interval of the mean (Student's t); NaN with one seed
    seeds: int

    def __str__(self) -> str:
        margin = f" ± {self.margin:.3f}" if self.seeds > 1 else ""
        return f"{self.mean:.3f}{margin}" if self.seeds else ""


def mean_and_interval(values: Iterable[float | None]) -> Estimate:
    """Of the values that are known."""
    known = np.array([*values], float)
    known = known[~np.isnan(known)]
    if (count := len(known)) < 2:
        return Estimate(float(known[0]) if count else np.nan, np.nan, count)
    margin = special.stdtrit(count - 1, 0.975) * known.std(ddof=1) / count**0.5
    return Estimate(float(known.mean()), float(margin), count)


def prediction_interval(shares: Sequence[float], intervals: int = 1) -> tuple[float, float]:
    """Where one more seed's share would fall, in all of so many intervals 95% of the time.

    It has Bonferroni's correction, and is taken on the logit scale, so it lies within 0 and 1.
    """
    logits, count = special.logit(np.clip(shares, 1e-4, 1 - 1e-4)), len(shares)
    factor = special.stdtrit(count - 1, 1 - 0.025 / intervals) * (1 + 1 / count) ** 0.5
    low, high = special.expit(logits.mean() + factor * logits.std(ddof=1) * np.array([-1, 1]))
    return round(float(low), 9), round(float(high), 9)


def share_interval(right: int, count: int) -> tuple[float, float]:
    """Wilson's 95% interval of an accuracy."""
    centre, spread = right + 1.92, 1.96 * (right * (count - right) / count + 0.96) ** 0.5
    return max(0, (centre - spread) / (count + 3.84)), min(1, (centre + spread) / (count + 3.84))


def paired_interval(fixed: int, broken: int, count: int) -> tuple[float, float]:
    """A gain on the same images, and half its 95% interval (Agresti and Min, 2005)."""
    variance = fixed + broken + 1 - (fixed - broken) ** 2 / (count + 2)
    return (fixed - broken) / count, 1.96 * variance**0.5 / (count + 2)


def mcnemar(fixed: int, broken: int) -> float:
    """The exact two-sided p-value that two models are equally accurate on the same images."""
    return min(1.0, 2 * float(special.bdtr(min(fixed, broken), fixed + broken, 0.5)))
