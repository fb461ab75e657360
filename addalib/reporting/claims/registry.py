"""A claim: its words with our threshold, the paper's figure, and a check on one seed.

A check returns whether the claim is true, then the values that fill its `shown` pattern.
The thresholds are our reading of the paper's words, and were fixed before any run.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from addalib.reporting.claims.evidence import Evidence

Finding = tuple[object, ...]
Check = Callable[[Evidence], Finding]


@dataclass(frozen=True)
class Claim:
    statement: str
    paper: str
    shown: str
    check: Check


CLAIMS: dict[int, Claim] = {}


def claim(number: int, statement: str, paper: str, shown: str) -> Callable[[Check], Check]:
    def register(check: Check) -> Check:
        CLAIMS[number] = Claim(statement, paper, shown, check)
        return check

    return register


def ranked(values: dict) -> list:
    """The keys, from the lowest value to the highest."""
    return sorted(values, key=values.__getitem__)


def listed(items: Iterable[object]) -> str:
    return ", ".join(sorted(map(str, items))) or "none"
