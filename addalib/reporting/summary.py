"""Everything that follows from records alone: tables, verdicts, provenance and some pictures."""

import json
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from addalib import files, paper
from addalib.data.catalogue import OFFICIAL_TEST_IMAGES, Origin, title
from addalib.errors import AddalibError
from addalib.plots.scores import accuracy_overview
from addalib.records import Outcome, Record, UnlabelledRecord, read_records, worded
from addalib.reporting import pictures, tables
from addalib.reporting.claims.verdicts import (
    DEPENDS,
    FAILS,
    HOLDS,
    NOT_RUN,
    scorecard,
    table_2_cells,
)
from addalib.reporting.comparison import cost_picture, recipe_table
from addalib.reporting.exhibits import Picture
from addalib.reporting.readings import advice
from addalib.reporting.statistics import Estimate
from addalib.reporting.table import Table, to_csv


@dataclass(frozen=True, repr=False)
class Summary:
    outcomes: list[Outcome]

    @cached_property
    def records(self) -> list[Record]:
        """Those whose target has labels. Only they have accuracies."""
        return [record for record in self.outcomes if isinstance(record, Record)]

    @cached_property
    def main(self) -> list[Outcome]:
        """The first recipe's records. Pictures and diagnoses are about these."""
        return [record for record in self.outcomes if record.recipe == self.outcomes[0].recipe]

    @cached_property
    def scorecard(self) -> Table:
        return scorecard(self.records)

    @cached_property
    def tables(self) -> dict[str, Table]:
        """By name. A table with no rows is left out."""
        makers = (
            *(tables.table_1, tables.table_2, table_2_cells, tables.differences, tables.bounds),
            *(tables.selection, tables.features, tables.attention, recipe_table),
        )
        made = [make(self.records) for make in makers if self.records]
        made += [tables.signals(self.outcomes), self._data_table()]
        return {table.name: table for table in made if table.rows}

    @cached_property
    def overview(self) -> Picture:
        several = len(self.main) < len(self.outcomes)
        ordered = sorted(self.records, key=lambda record: record.shift)
        scores = pd.DataFrame(
            {
                "label": f"{record.title}, {record.recipe}" if several else record.title,
                "column": worded(heading, self.records),
                "accuracy": record.panel(name).accuracy,
                "paper": paper.TABLE_2.get(record.shift, {}).get(name),
            }
            for record in ordered
            for name, heading in paper.COLUMNS.items()
        )
        caption = (
            "Table 2 as a picture. Adaptation helps where the middle bar is longer than the left "
            "one; the scatter of the dots shows how far a single seed can be trusted."
        )
        return Picture.of(accuracy_overview(scores), "overview", caption)

    @cached_property
    def comparisons(self) -> list[Picture]:
        made = (self.overview, cost_picture(self.records)) if self.records else ()
        return [picture for picture in made if picture]

    @cached_property
    def pretraining_curves(self) -> list[Picture]:
        curves: dict[str, dict] = {}
        # They show an accuracy, which could be taken for that on a target without labels.
        for record in (record for record in self.main if isinstance(record, Record)):
            curves.setdefault(record.source.name, {})[record.seed] = record.pretrain_curves
        return [pictures.pretraining(name, [*seeds.values()]) for name, seeds in curves.items()]

    @cached_property
    def adaptation_curves(self) -> dict[tuple[str, str], Picture]:
        return {
            seeds[0].shift: pictures.adaptation(*seeds[0].shift, [r.adapt_curves for r in seeds])
            for seeds in tables.by_shift(self.main)
        }

    @cached_property
    def data(self) -> dict[str, tuple[Origin, int]]:
        """Each domain's origin, and how many of its test images were scored."""
        return {
            origin.name: (origin, size)
            for r in self.outcomes
            for origin, size in ((r.source, r.in_domain.size), (r.target, r.target_size))
        }

    def headline(self) -> str:
        unlabelled = [
            f"{record.title}: the target has no labels, so nothing can be scored. {advice(record)}"
            for record, *_ in tables.by_shift(self.main)
            if isinstance(record, UnlabelledRecord)
        ]
        shifts = tables.by_shift(record for record in self.main if isinstance(record, Record))
        return " ".join([self._gains(shifts), *unlabelled] if shifts else unlabelled)

    def _gains(self, shifts: list[list[Record]]) -> str:
        gains = {seeds[0].title: Estimate.of(r.gain for r in seeds).mean for seeds in shifts}
        before = Estimate.of(Estimate.of(r.baseline.accuracy for r in s).mean for s in shifts).mean
        after = before + Estimate.of(gains.values()).mean
        best, worst = max(gains, key=gains.__getitem__), min(gains, key=gains.__getitem__)
        seeds = len({record.seed for record in self.main})
        text = (
            f"With the recipe {self.main[0].recipe}, adaptation moves the mean target accuracy "
            f"from {before:.1%} to {after:.1%} ({seeds} seed{'s' * (seeds > 1)})."
        )
        if len(gains) > 1:
            text += (
                f" It helps on {sum(gain > 0 for gain in gains.values())} of {len(gains)} shifts. "
                f"The gain runs from {100 * gains[worst]:+.1f} points on {worst} "
                f"to {100 * gains[best]:+.1f} on {best}."
            )
        verdicts = Counter(row["Verdict"] for row in self.scorecard.rows)
        if judged := verdicts.total() - verdicts[NOT_RUN]:
            text += (
                f" Of the paper's claims, this run judges {judged}: holds {verdicts[HOLDS]}, "
                f"does not hold {verdicts[FAILS]}, depends on the seed {verdicts[DEPENDS]}."
            )
        return text

    def caveats(self) -> list[str]:
        """What a reader must know before comparing these numbers with the paper's."""
        notes = []
        if built_in := [name for name, (origin, _) in self.data.items() if origin.built_in]:
            notes.append(
                f"These are not the paper's data: {', '.join(built_in)} are small built-in "
                "stand-ins. The experiment “paper” uses MNIST, USPS and SVHN."
            )
        for name, (origin, scored) in self.data.items():
            if origin.unofficial_files:
                notes.append(
                    f"{title(name)} was read from files that lack the official checksum "
                    f"({origin.n_train:,} training and {origin.n_test:,} test images, "
                    f"fingerprint {origin.fingerprint})."
                )
            official = OFFICIAL_TEST_IMAGES.get(name, origin.n_test)
            if origin.held_out:
                notes.append(f"{title(name)} is scored on images held out of its training split.")
            elif origin.labelled[1] and scored != official:
                notes.append(
                    f"{title(name)} is scored on the first {scored:,} test images of its file; "
                    f"the full test set has {official:,}."
                )
        if any(record.shift in paper.TABLE_2 and record.settings for record in self.main):
            changes = json.dumps(self.main[0].settings)
            notes.append(f"The settings are not the paper's: {changes}.")
        if diagnostic := sorted({r.recipe for r in self.records if "scoring" in r.settings}):
            notes.append(
                f"Scored in training mode (dropout on, batch statistics): {', '.join(diagnostic)}. "
                "That is a diagnostic, not a fair accuracy."
            )
        return notes

    def provenance(self) -> dict[str, object]:
        made_with: dict[str, list[str]] = {}
        for record in self.outcomes:
            made_with.setdefault(json.dumps(record.environment), []).append(record.name)
        return {
            "caveats": self.caveats(),
            "data": {n: o.model_dump() | {"n_scored": size} for n, (o, size) in self.data.items()},
            "recipes": {
                r.recipe: {
                    "changes": r.settings,
                    "compute": r.compute,
                    "training": r.training_version,
                }
                for r in self.outcomes
            },
            "environments": [
                json.loads(key) | {"records": names} for key, names in made_with.items()
            ],
        }

    def files(self) -> dict[str, bytes | str]:
        contents: dict[str, bytes | str] = {
            "results.csv": to_csv(tables.results(self.outcomes)),
            "claims.csv": to_csv(self.scorecard.numbers()),
            "provenance.json": json.dumps(self.provenance(), indent=1) + "\n",
        }
        for table in (*self.tables.values(), self.scorecard):
            contents |= {f"tables/{name}": text for name, text in table.files().items()}
        curves = *self.pretraining_curves, *self.adaptation_curves.values()
        for picture in (*self.comparisons, *curves):
            contents |= {f"figures/{name}": content for name, content in picture.files().items()}
        return contents

    def _data_table(self) -> Table:
        rows = [
            {
                "Domain": title(name),
                "Training images": origin.n_train,
                "Test images": origin.n_test,
                "Scored": scored,
                "Fingerprint": origin.fingerprint,
                "Files": origin.standing,
            }
            for name, (origin, scored) in self.data.items()
        ]
        return Table(
            "data", "The data. A fingerprint covers the preprocessed images and labels.", rows
        )


def rebuild(folder: Path) -> Summary:
    """Write again, from `folder/records`, all that follows from them."""
    records = read_records(sorted((folder / "records").glob("*.json")))
    if not records:
        raise AddalibError(f"There are no records in {folder / 'records'}.")
    summary = Summary(records)
    for name, content in summary.files().items():
        files.write(folder / name, content)
    return summary
