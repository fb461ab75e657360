"""Judge each claim across the seeds."""

from collections import Counter
from contextlib import suppress
from typing import Any

import numpy as np

from addalib import paper
from addalib.records import Record
from addalib.reporting.claims.evidence import Evidence, NotRun
from addalib.reporting.claims.registry import CLAIMS, Claim
from addalib.reporting.statistics import Estimate
from addalib.reporting.table import Table
from addalib.reporting.tables import by_shift

HOLDS, FAILS, DEPENDS, NOT_RUN = "holds", "does not hold", "depends on the seed", "not run"
ENOUGH_SEEDS = 3
_FEW_SEEDS = "fewer than three seeds"


def verdict(truths: list[bool]) -> str:
    if not truths:
        return NOT_RUN
    share = sum(truths) / len(truths)
    return HOLDS if share >= 0.8 else FAILS if share <= 0.2 else DEPENDS


def scorecard(records: list[Record]) -> Table:
    seeds = sorted({record.seed for record in records})
    evidence = [Evidence([r for r in records if r.seed == seed]) for seed in seeds]
    rows = {number: _judge(claim, evidence) for number, claim in CLAIMS.items()}
    rows[2] = _judge_cells(table_2_cells(records))
    caption = (
        "M, U and S are MNIST, USPS and SVHN. Gain is ADDA-target minus baseline; drop is "
        "in-domain minus ADDA-source; the panels are the eight of Figures 2 to 5. The thresholds "
        "are our reading of the paper's words. A claim holds if it is true for at least 80% of "
        "the seeds, and does not if for at most 20%. Ours is the mean, or the commonest outcome."
    )
    return Table("claims", caption, [{"Claim": number} | rows[number] for number in sorted(rows)])


def table_2_cells(records: list[Record]) -> Table:
    """Could the paper's value be one more seed of ours?"""
    papers = [r for r in records if r.follows_paper]
    rows = []
    for seeds in by_shift([r for r in papers if r.recipe == papers[0].recipe]):
        for name, heading in paper.COLUMNS.items() if len(seeds) >= ENOUGH_SEEDS else ():
            ours = Estimate.of(record.panel(name).accuracy for record in seeds)
            published = paper.TABLE_2[seeds[0].shift][name]
            inside = abs(published - ours.mean) <= ours.prediction_margin
            rows.append(
                {
                    "Shift": seeds[0].title,
                    "Column": heading,
                    "Seeds": len(seeds),
                    "Ours": ours,
                    "Prediction interval: from": ours.mean - ours.prediction_margin,
                    "Prediction interval: to": ours.mean + ours.prediction_margin,
                    "Paper": published,
                    "Paper minus ours": published - ours.mean,
                    "Inside": "yes" if inside else "no",
                }
            )
    caption = (
        "Claim 2, cell by cell. The 95% prediction interval is where one more seed of ours would "
        "fall. It is wide where seeds disagree, so a value inside it is plausible, not confirmed."
    )
    return Table("table-2-cells", caption, rows)


def _judge(claim: Claim, evidence: list[Evidence]) -> dict[str, Any]:
    findings = []
    for seed in evidence:
        with suppress(NotRun):
            findings.append(claim.check(seed))
    truths = [bool(finding[0]) for finding in findings]
    values = [_typical(column) for column in list(zip(*findings, strict=True))[1:]]
    return {
        "Statement": claim.statement,
        "Paper": claim.paper,
        "Ours": claim.shown.format(*values) if findings else "",
        "Verdict": verdict(truths),
        "True for": f"{sum(truths)} of {len(truths)} seeds" if truths else "",
        "Note": _FEW_SEEDS if 0 < len(truths) < ENOUGH_SEEDS else "",
    }


def _judge_cells(cells: Table) -> dict[str, Any]:
    inside = [row["Inside"] == "yes" for row in cells.rows]
    complete = len(inside) == len(paper.TABLE_2) * len(paper.COLUMNS)
    return {
        "Statement": "Each cell of Table 2 lies in the 95% prediction interval of our seeds",
        "Paper": "18 cells",
        "Ours": f"{sum(inside)} inside" if complete else "",
        "Verdict": verdict([all(inside)] if complete else []),
        "True for": "",
        "Note": "" if complete else "needs three seeds of all six shifts",
    }


def _typical(values: tuple[Any, ...]) -> float | str:
    if not isinstance(values[0], str):
        return float(np.mean(values))
    value, count = Counter(values).most_common(1)[0]
    return value if count == len(values) else f"{value} ({count} of {len(values)})"
