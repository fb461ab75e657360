"""Claims about the paper's figures: confusion matrices (2 to 5) and features (6 to 9)."""

from itertools import combinations

import numpy as np
from scipy.spatial.distance import squareform

from addalib.records import Panel
from addalib.reporting.claims.evidence import DRAWN, Evidence
from addalib.reporting.claims.registry import Finding, claim, listed, ranked


@claim(
    14, "In at least three panels, 20% or more of the 7s are read as 1", "several", "{:.2g} of 8"
)
def _sevens_as_ones(seed: Evidence) -> Finding:
    count = sum(panel.counts[7, 1] >= 0.2 * panel.counts[7].sum() > 0 for panel in seed.panels())
    return count >= 3, count


@claim(
    15,
    "In at least three panels, 1 is the commonest error for 0; likewise for 4",
    "often",
    "for 0: {:.2g} of 8, for 4: {:.2g} of 8",
)
def _zeros_and_fours_as_ones(seed: Evidence) -> Finding:
    def mostly_as_one(panel: Panel, digit: int) -> bool:
        return panel.counts[digit, 1] > np.delete(panel.counts[digit], [digit, 1]).max()

    counts = [sum(mostly_as_one(panel, digit) for panel in seed.panels()) for digit in (0, 4)]
    return min(counts) >= 3, *counts


@claim(
    16,
    "1 has the best recall in most panels, and there its recall exceeds its precision",
    "in general",
    "best in {:.2g} of 8, above its precision in {:.2g}",
)
def _ones_are_easiest(seed: Evidence) -> Finding:
    best = [panel.counts for panel in seed.panels() if panel.recall[1] == panel.recall.max()]
    overused = sum(counts[:, 1].sum() > counts[1].sum() for counts in best)  # recall > precision
    return 4 < len(best) == overused, len(best), overused


@claim(17, "On S, 1 is the commonest prediction for M→S and S→M", "M→S 1, S→M 1", "M→S {}, S→M {}")
def _ones_dominate(seed: Evidence) -> Finding:
    digits = [str(_commonest(seed.panel(shift, "S"))) for shift in ("M→S", "S→M")]
    return digits == ["1", "1"], *digits


@claim(18, "On S, 2 is the commonest prediction for U→S", "2", "{}")
def _twos_dominate(seed: Evidence) -> Finding:
    digit = _commonest(seed.panel("U→S", "S"))
    return digit == 2, str(digit)


@claim(
    19,
    "On S, only S→U predicts its commonest digit less than 1.5 times as often as it occurs",
    "S→U",
    "{}",
)
def _only_one_is_even(seed: Evidence) -> Finding:
    def is_even(panel: Panel) -> bool:
        digit = _commonest(panel)
        return panel.counts[:, digit].sum() < 1.5 * panel.counts[digit].sum()

    even = listed(shift for shift in DRAWN if is_even(seed.panel(shift, "S")))
    return even == "S→U", even


@claim(
    20, "U→S on S has recall under 0.4 for every digit but 2", "0.4 or more: 2", "0.4 or more: {}"
)
def _low_recall(seed: Evidence) -> Finding:
    digits = listed(np.flatnonzero(seed.panel("U→S", "S").recall >= 0.4))
    return digits == "2", digits


@claim(
    21,
    "Purity is at least 0.85 for M→S on M and for U→S on U",
    "clear clusters",
    "M→S {:.2f}, U→S {:.2f}",
)
def _clear_clusters(seed: Evidence) -> Finding:
    purities = [panel.mean_purity for panel in seed.clear_panels()]
    return min(purities) >= 0.85, *purities


@claim(
    22,
    "In those two, 4 and 7 are among the three centroids nearest to 1's",
    "close",
    "{:.2g} of the 4 cases",
)
def _neighbours_of_one(seed: Evidence) -> Finding:
    orders = [np.argsort(squareform(p.centroid_distances)[1]) for p in seed.clear_panels()]
    count = sum(digit in order[order != 1][:3] for order in orders for digit in (4, 7))
    return count == 4, count


@claim(
    23,
    "In those two, 4/9 and 3/5 are in the closest quarter of centroid pairs",
    "close",
    "{:.2g} of the 4 cases",
)
def _close_pairs(seed: Evidence) -> Finding:
    count = 0
    for panel in seed.clear_panels():
        pairs = ranked(dict(zip(combinations(range(10), 2), panel.centroid_distances, strict=True)))
        count += len({(4, 9), (3, 5)} & set(pairs[: len(pairs) // 4]))
    return count == 4, count


@claim(24, "For S→U on U, 4 and 9 have the lowest purity", "4, 9", "{}")
def _scattered_on_usps(seed: Evidence) -> Finding:
    digits = listed(np.argsort(seed.panel("S→U", "U").purity)[:2])
    return digits == "4, 9", digits


@claim(25, "For S→M on M, 4, 7, 8 and 9 have the lowest purity", "4, 7, 8, 9", "{}")
def _scattered_on_mnist(seed: Evidence) -> Finding:
    digits = listed(np.argsort(seed.panel("S→M", "M").purity)[:4])
    return digits == "4, 7, 8, 9", digits


@claim(26, "All four panels on S have purity under 0.5", "no clusters", "highest {:.2f}")
def _no_clusters_on_svhn(seed: Evidence) -> Finding:
    highest = max(seed.panel(shift, "S").mean_purity for shift in DRAWN)
    return highest < 0.5, highest


def _commonest(panel: Panel) -> int:
    return int(panel.counts.sum(0).argmax())
