"""What a check may look at: the records of one seed. M, U and S are MNIST, USPS and SVHN."""

from dataclasses import dataclass
from typing import Any

from addalib.records import Panel, Record

DOMAINS = {"M": "mnist", "U": "usps", "S": "svhn"}
SHIFTS = ("M→S", "M→U", "S→M", "S→U", "U→M", "U→S")
DRAWN = ("M→S", "S→M", "S→U", "U→S")


class NotRun(Exception):
    """A run that the check needs is missing."""


@dataclass(frozen=True)
class Evidence:
    records: list[Record]

    def run(self, shift: str, settings: dict[str, Any] | None = None) -> Record:
        """The run whose settings differ from the paper's in just this way, whatever its name."""
        return self._first(shift, [r for r in self.records if r.settings == (settings or {})])

    def named(self, shift: str, recipe: str) -> Record:
        return self._first(shift, [r for r in self.records if r.recipe == recipe])

    def in_domain(self, domain: str) -> float:
        for record in self.records:
            if record.follows_paper and record.source.name == DOMAINS[domain]:
                return record.in_domain.accuracy
        raise NotRun

    def gains(self, shifts: tuple[str, ...] = SHIFTS) -> dict[str, float]:
        return {shift: self.run(shift).gain for shift in shifts}

    def drops(self, sources: str = "MUS") -> list[float]:
        return [self.run(shift).drop for shift in SHIFTS if shift[0] in sources]

    def panel(self, shift: str, on: str) -> Panel:
        """The ADDA model of a shift, on one of its two domains."""
        record = self.run(shift)
        return record.adapted_source if on == shift[0] else record.adapted_target

    def panels(self) -> list[Panel]:
        """The eight of Figures 2 to 5."""
        return [self.panel(shift, on) for shift in DRAWN for on in shift.split("→")]

    def clear_panels(self) -> list[Panel]:
        """The two in which the paper sees clear clusters."""
        return [self.panel("M→S", "M"), self.panel("U→S", "U")]

    @staticmethod
    def _first(shift: str, records: list[Record]) -> Record:
        for record in records:
            if record.shift == (DOMAINS[shift[0]], DOMAINS[shift[-1]]):
                return record
        raise NotRun
