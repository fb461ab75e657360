"""Means and intervals over seeds, and a paired test over images."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import stats


@dataclass(frozen=True)
class Estimate:
    mean: float
    margin: float  # half the 95% interval of the mean (Student's t); NaN with one seed
    seeds: int
    signed: bool = False

    @classmethod
    def of(cls, values: Iterable[float | None], signed: bool = False) -> "Estimate":
        known = np.array([value for value in values if value is not None], float)
        count = len(known)
        margin = stats.t.ppf(0.975, count - 1) * stats.sem(known) if count > 1 else np.nan
        return cls(float(known.mean()) if count else np.nan, float(margin), count, signed)

    @property
    def prediction_margin(self) -> float:
        """Half the interval that holds one more seed's value 95% of the time."""
        return self.margin * (self.seeds + 1) ** 0.5

    def __str__(self) -> str:
        if not self.seeds:
            return ""
        mean = f"{self.mean:+.3f}" if self.signed else f"{self.mean:.3f}"
        return mean if self.seeds == 1 else f"{mean} ± {self.margin:.3f}"


def mcnemar(fixed: int, broken: int) -> float:
    """The exact two-sided p-value that two models are equally accurate on the same images."""
    return float(stats.binomtest(fixed, fixed + broken).pvalue) if fixed + broken else 1.0
