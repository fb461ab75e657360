"""Read the numbers that a page of the docs prints, and tick them off against their sources."""

import re

from conftest import ROOT

NOT_RESULTS = r"\]\(.*?\)|`.*?`|(?:Python|torch|[Rr]elease|[Ss]ection|arXiv:) ?[\d.]+"
NUMBER = r"(?<![\w.])[-+]?\d+(?:,\d{3})*(?:\.\d+)?"


class Page:
    def __init__(self, name, text=None):
        self.lines = (text or (ROOT / name).read_text("utf-8")).splitlines()
        self.unticked = [re.findall(NUMBER, re.sub(NOT_RESULTS, "", line)) for line in self.lines]
        self.start, self.problems = 0, []

    def row(self, words):
        return next(i for i, line in enumerate(self.lines) if i >= self.start and words in line)

    def after(self, *landmarks):
        """Later calls of `says` look from the line reached by finding each of these in turn."""
        self.start = 0
        for words in landmarks:
            self.start = self.row(words)

    def says(self, words, *values):
        """The next line with these words prints these values, in order, to its own precision."""
        row = self.row(words)
        printed, place = self.unticked[row], 0
        for value in values:
            fits = (i for i in range(place, len(printed)) if rounds_to(value, printed[i]))
            if (found := next(fits, None)) is None:
                self.problems.append(f"line {row + 1} ({words}) should have {value:.5g}")
            else:
                printed.pop(place := found)

    def check(self):
        """Whole numbers are mostly counts and settings, so only the others must have a source."""
        for row, printed in enumerate(self.unticked):
            if loose := [number for number in printed if "." in number]:
                self.problems.append(f"line {row + 1} has no source for {', '.join(loose)}")
        assert not self.problems, "\n".join(self.problems)


def rounds_to(value, printed):
    half = 0.5 * 10 ** -len(printed.partition(".")[2])
    return abs(value - float(printed.replace(",", ""))) <= half + 1e-9
