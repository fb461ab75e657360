"""The tables of a report, from records alone."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import pandas as pd

from addalib import paper
from addalib.data.catalogue import title
from addalib.records import Outcome, Record, UnlabelledRecord, worded
from addalib.reporting.readings import advice, late_discriminator_accuracy
from addalib.reporting.statistics import Estimate
from addalib.reporting.table import Table

Seeds = list[Record]  # of one recipe and shift
_Kind = TypeVar("_Kind", bound=Outcome)


def by_shift(records: Iterable[_Kind]) -> list[list[_Kind]]:
    groups: dict[object, list[_Kind]] = {}
    for record in records:
        groups.setdefault((record.recipe, record.shift), []).append(record)
    return list(groups.values())


def results(records: Iterable[Outcome]) -> pd.DataFrame:
    """results.csv: one row for each recipe, shift and seed."""

    def row(r: Outcome) -> dict[str, Any]:
        panels = {name: getattr(r, name, None) for name in ("in_domain", *paper.COLUMNS)}
        return (
            {"recipe": r.recipe, "source": r.source.name, "target": r.target.name, "seed": r.seed}
            | {name: panel and panel.accuracy for name, panel in panels.items()}
            | {f"{n}_balanced": (p := panels[n]) and p.balanced_accuracy for n in paper.COLUMNS}
            | {"n_source_test": r.in_domain.size, "n_target_test": r.target_size}
            | {"pretrain_seconds": r.pretrain_seconds, "adapt_seconds": r.adapt_seconds}
            | {"statistics_per_domain": r.statistics_per_domain, "job": r.job}
            | ({"advice": advice(r)} if isinstance(r, UnlabelledRecord) else {})
        )

    return pd.DataFrame(map(row, records))


def table_1(records: list[Record]) -> Table:
    models: dict[tuple[str, str], dict[int, Record]] = {}
    for record in records:
        models.setdefault((record.recipe, record.source.name), {})[record.seed] = record
    rows = []
    for (recipe, source), seeds in models.items():
        panels = [record.in_domain for record in seeds.values()]
        rows.append(
            {
                "Recipe": recipe,
                "Domain": title(source),
                "Seeds": len(panels),
                "Accuracy: ours": Estimate.of(panel.accuracy for panel in panels),
                "Accuracy: paper": paper.TABLE_1.get(source),
                "Class-balanced": Estimate.of(panel.balanced_accuracy for panel in panels),
                "Floor": panels[0].floor,
                "Test images": panels[0].size,
            }
        )
    caption = (
        "Table 1. Accuracy of each base model on its own domain. "
        "The floor always answers the commonest class."
    )
    return Table("table-1", caption + _interval(rows), rows)


def table_2(records: list[Record]) -> Table:
    def cells(seeds: Seeds) -> dict[str, Any]:
        shift, row = seeds[0].shift, dict[str, Any]()
        for name, heading in paper.COLUMNS.items():
            row[f"{heading}: ours"] = Estimate.of(r.panel(name).accuracy for r in seeds)
            row[f"{heading}: paper"] = paper.TABLE_2.get(shift, {}).get(name)
            if name != "adapted_source":
                row[f"{heading}: Tzeng"] = paper.TZENG.get(shift, {}).get(name)
        return row

    caption = (
        "Table 2. Accuracy of the base model on the target (baseline), and of the ADDA model on "
        "the target and on the source, at the last epoch."
    )
    if any(r.shift in paper.TZENG for r in records):
        caption += " Tzeng et al., who invented the method, used another protocol."
    if chosen := _recipes(r for r in records if "information" in r.adapt_curves):
        caption += f" For {chosen}, the epoch is chosen without labels instead."
    if separate := _recipes(r for r in records if r.statistics_per_domain):
        caption += f" For {separate}, the source is scored with batch-norm statistics of its own."
    return _table("table-2", caption, records, cells)


def bounds(records: list[Record]) -> Table:
    ceilings = {(r.recipe, r.source.name, r.seed): r.in_domain.accuracy for r in records}

    def cells(seeds: Seeds) -> dict[str, Any]:
        published = paper.TABLE_2.get(seeds[0].shift)
        return {
            "Gain: ours": Estimate.of((r.gain for r in seeds), signed=True),
            "Gain: paper": published
            and f"{published['adapted_target'] - published['baseline']:+.3f}",
            "Floor": seeds[0].baseline.floor,
            "Ceiling": Estimate.of(ceilings.get((r.recipe, r.target.name, r.seed)) for r in seeds),
            "Class-balanced: baseline": Estimate.of(r.baseline.balanced_accuracy for r in seeds),
            "Class-balanced: ADDA": Estimate.of(r.adapted_target.balanced_accuracy for r in seeds),
            "Oracle relabelling": Estimate.of(r.adapted_target.relabelled_accuracy for r in seeds),
        }

    caption = (
        "The target accuracy in context. Gain is ADDA-target minus baseline. The floor always "
        "answers the target's commonest class; the ceiling is the target's own base model. The "
        "oracle renames the answers in the best way, which only the target's labels could tell."
    )
    return _table("bounds", caption, records, cells)


def selection(records: list[Record]) -> Table:
    def cells(seeds: Seeds) -> dict[str, Any]:
        gains = (r.selected[1] - r.final("target_accuracy") for r in seeds)
        return {
            "Accuracy: last": Estimate.of(r.final("target_accuracy") for r in seeds),
            "Accuracy: selected": Estimate.of(r.selected[1] for r in seeds),
            "Accuracy: oracle": Estimate.of(r.oracle[1] for r in seeds),
            "Selected minus last": Estimate.of(gains, signed=True),
            "Epochs: selected": ", ".join(f"{r.selected[0]:.0f}" for r in seeds),
            "Epochs: oracle": ", ".join(f"{r.oracle[0]:.0f}" for r in seeds),
        }

    caption = (
        "When to stop. Target accuracy on the curves' sample at the last epoch, at the one "
        "selected without labels (the highest spread minus entropy), and at the best one. The "
        "oracle needs the target's labels: it is a diagnosis, not a result."
    )
    return _table("selection", caption, records, cells)


def signals(records: list[Outcome]) -> Table:
    def cells(seeds: list[Outcome]) -> dict[str, Any]:
        late = (late_discriminator_accuracy(r.adapt_curves) for r in seeds)
        return {"Discriminator accuracy": Estimate.of(late)} | {
            name.capitalize(): Estimate.of(r.final(name) for r in seeds)
            for name in ("entropy", "spread", "drift")
        }

    caption = (
        "Signals that need no target labels, at the end of adaptation. Entropy: how unsure the "
        "answers are. Spread: how evenly they cover the classes. Drift: the share that differ "
        "from the base model's. Each runs from 0 to 1."
    )
    return _table("signals", caption, records, cells)


def features(records: list[Record]) -> Table:
    def cells(seeds: Seeds) -> dict[str, Any]:
        return {
            "Domain distance: before": Estimate.of(r.distance_before for r in seeds),
            "Domain distance: after": Estimate.of(r.distance_after for r in seeds),
            "Target purity: before": Estimate.of(r.baseline.mean_purity for r in seeds),
            "Target purity: after": Estimate.of(r.adapted_target.mean_purity for r in seeds),
            "Source purity: before": Estimate.of(r.in_domain.mean_purity for r in seeds),
            "Source purity: after": Estimate.of(r.adapted_source.mean_purity for r in seeds),
        }

    caption = (
        "The encoder's features. Domain distance is a scaled energy distance, 0 for one "
        "distribution. Purity is the share of a point's ten nearest neighbours with its label."
    )
    return _table("features", caption, records, cells)


def attention(records: list[Record]) -> Table:
    def cells(seeds: Seeds) -> dict[str, Any]:
        row = {}
        for model, shares in {
            "Base model": [r.attention_before for r in seeds],
            "ADDA model": [r.attention_after for r in seeds],
        }.items():
            both = [
                s.wrong - s.right for s in shares if s.wrong is not None and s.right is not None
            ]
            row[f"{model}: right"] = Estimate.of(share.right for share in shares)
            row[f"{model}: wrong"] = Estimate.of(share.wrong for share in shares)
            row[f"{model}: difference"] = Estimate.of(both, signed=True)
        return row

    caption = (
        "Share of Grad-CAM weight in the left and right quarters of the map, for right and wrong "
        "answers on the target. An even spread gives 0.5. If neighbouring digits cause errors, "
        "the difference is positive on a target that has them."
    )
    return _table("attention", caption, records, cells)


def differences(records: list[Record]) -> Table:
    """Each other recipe against the first, paired by shift and seed."""
    first = records[0].recipe
    reference = {(r.shift, r.seed): r for r in records if r.recipe == first}

    def cells(seeds: Seeds) -> dict[str, Any]:
        pairs = [(r, reference[r.shift, r.seed]) for r in seeds]
        return {
            heading: Estimate.of(
                (a.panel(n).accuracy - b.panel(n).accuracy for a, b in pairs), True
            )
            for n, heading in {"in_domain": "In-domain", **paper.COLUMNS}.items()
        }

    others = [r for r in records if r.recipe != first and (r.shift, r.seed) in reference]
    caption = (
        f"Each recipe's accuracy minus that of {first}, paired by seed. "
        "A change within its interval cannot be told from seed noise."
    )
    return _table("differences", caption, others, cells)


def _recipes(records: Iterable[Record]) -> str:
    return ", ".join(dict.fromkeys(record.recipe for record in records))


def _interval(rows: list[dict[str, Any]]) -> str:
    several = any(row["Seeds"] > 1 for row in rows)
    return " Means over seeds, ± their 95% interval." if several else ""


def _table(
    name: str, caption: str, records: list[_Kind], cells: Callable[[list[_Kind]], dict[str, Any]]
) -> Table:
    rows = [
        {"Recipe": seeds[0].recipe, "Shift": seeds[0].title, "Seeds": len(seeds)}
        | {worded(heading, records): value for heading, value in cells(seeds).items()}
        for seeds in by_shift(records)
    ]
    return Table(name, worded(caption, records) + _interval(rows), rows)
