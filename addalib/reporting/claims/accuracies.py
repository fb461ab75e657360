"""Claims about accuracy: the paper's tables, and its conjectures. Claim 2 is in `verdicts`."""

import numpy as np

from addalib import paper
from addalib.reporting.claims.evidence import DOMAINS, SHIFTS, Evidence
from addalib.reporting.claims.registry import Finding, claim, listed, ranked
from addalib.reporting.statistics import mcnemar

_WITH_M = tuple(shift for shift in SHIFTS if "M" in shift)
_WITHOUT_M = ("S→U", "U→S")


@claim(
    1,
    "Each accuracy in Table 1 is within 0.02 of the paper's",
    "M 0.988, U 0.952, S 0.869",
    "M {:.3f}, U {:.3f}, S {:.3f}",
)
def _table_1(seed: Evidence) -> Finding:
    ours = {name: seed.in_domain(letter) for letter, name in DOMAINS.items()}
    return all(abs(ours[name] - paper.TABLE_1[name]) <= 0.02 for name in ours), *ours.values()


@claim(
    3, "S's in-domain accuracy is at least 0.05 below both others", "0.083 below", "{:.3f} below"
)
def _svhn_is_hardest(seed: Evidence) -> Finding:
    gap = min(seed.in_domain("M"), seed.in_domain("U")) - seed.in_domain("S")
    return gap >= 0.05, gap


@claim(4, "Gain is positive on every shift but U→S", "5 of 5", "{:.2g} of 5")
def _gains_are_positive(seed: Evidence) -> Finding:
    count = sum(gain > 0 for gain in seed.gains(SHIFTS[:-1]).values())
    return count == 5, count


@claim(5, "U→S has the lowest gain", "U→S", "{}")
def _lowest_gain(seed: Evidence) -> Finding:
    lowest = ranked(seed.gains())[0]
    return lowest == "U→S", lowest


@claim(6, "M→U has the largest gain", "M→U", "{}")
def _largest_gain(seed: Evidence) -> Finding:
    largest = ranked(seed.gains())[-1]
    return largest == "M→U", largest


@claim(7, "M→U and U→M have the two largest gains", "M→U, U→M", "{}")
def _two_largest_gains(seed: Evidence) -> Finding:
    largest = listed(ranked(seed.gains())[-2:])
    return largest == "M→U, U→M", largest


@claim(
    8,
    "Each shift with M gains significantly (McNemar, p < 0.05)",
    "4 of 4, untested",
    "{:.2g} of 4",
)
def _significant_gains(seed: Evidence) -> Finding:
    runs = [seed.run(shift) for shift in _WITH_M]
    count = sum(run.gain > 0 and mcnemar(run.fixed, run.broken) < 0.05 for run in runs)
    return count == 4, count


@claim(
    9,
    "Each shift with M gains more than both without it",
    "least with +0.092, most without +0.009",
    "least with {:+.3f}, most without {:+.3f}",
)
def _mnist_gains_more(seed: Evidence) -> Finding:
    least, most = min(seed.gains(_WITH_M).values()), max(seed.gains(_WITHOUT_M).values())
    return least > most, least, most


@claim(
    10,
    "S→U and U→S both change by less than 0.02",
    "S→U +0.009, U→S -0.003",
    "S→U {:+.3f}, U→S {:+.3f}",
)
def _small_gains(seed: Evidence) -> Finding:
    gains = seed.gains(_WITHOUT_M).values()
    return all(abs(gain) < 0.02 for gain in gains), *gains


@claim(11, "Drop is positive on all six shifts", "smallest 0.004", "smallest {:.3f}")
def _source_drops(seed: Evidence) -> Finding:
    return min(seed.drops()) > 0, min(seed.drops())


@claim(12, "Drop is at most 0.02 when M or U is the source", "largest 0.0105", "largest {:.4f}")
def _small_drops(seed: Evidence) -> Finding:
    return max(seed.drops("MU")) <= 0.02, max(seed.drops("MU"))


@claim(13, "Drop is at least 0.05 when S is the source", "smallest 0.091", "smallest {:.3f}")
def _large_drops(seed: Evidence) -> Finding:
    return min(seed.drops("S")) >= 0.05, min(seed.drops("S"))


@claim(
    27,
    "A discriminator 100 wide gives lower target accuracy than one 500 wide (on U→M)",
    "poor",
    "change {:+.3f}",
)
def _narrow_discriminator(seed: Evidence) -> Finding:
    change = seed.run("U→M", {"adapt": {"discriminator_width": 100}}).gain - seed.run("U→M").gain
    return change < 0, change


@claim(28, "Adapting four times as long helps U→S", "conjectured", "change {:+.3f}")
def _longer_helps(seed: Evidence) -> Finding:
    change = seed.run("U→S", {"adapt": {"epochs": 600}}).gain - seed.run("U→S").gain
    return change > 0, change


@claim(
    29,
    "The best epochs (oracle) of the six shifts span more than 30 epochs",
    "conjectured",
    "span {:.0f}",
)
def _best_epochs_differ(seed: Evidence) -> Finding:
    span = np.ptp([seed.run(shift).oracle[0] for shift in SHIFTS])
    return span > 30, span


@claim(
    30,
    "Domain randomization of the source improves target accuracy (mean of six shifts)",
    "proposed",
    "change {:+.3f}",
)
def _randomization_helps(seed: Evidence) -> Finding:
    randomized, plain = (
        np.mean([seed.named(shift, recipe).adapted_target.accuracy for shift in SHIFTS])
        for recipe in ("randomized-source", "adda")
    )
    return randomized > plain, randomized - plain
