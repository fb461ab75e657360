"""The report stage: gather a run's records and pictures, and write the top of its folder."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from addalib import paper, runfolder
from addalib.data.catalogue import title
from addalib.errors import AddalibError
from addalib.jobs import PICTURES_FILE, RECORD_FILE, Run
from addalib.methods import method_named
from addalib.records import Outcome, Record, read_records
from addalib.reporting import pictures
from addalib.reporting.claims.verdicts import NOT_RUN
from addalib.reporting.exhibits import Picture, Text
from addalib.reporting.readings import reading
from addalib.reporting.summary import Summary
from addalib.reporting.table import Table
from addalib.reporting.tables import by_shift


class Report:
    """Covers the jobs of the run that have been analysed, and says if some have not."""

    def __init__(self, run: Run) -> None:
        self.run, self.jobs = run, run.jobs()
        paths = [job.analysis_folder / RECORD_FILE for job in self.jobs]
        self.records = read_records(path for path in paths if path.exists())
        if not self.records:
            raise AddalibError(
                f"Run 03_analysis.ipynb first: {run.out} has no analysed shift of {run.name} "
                "for these settings and data."
            )
        self.summary = Summary(self.records)

    def opening(self) -> Iterator[Text]:
        if any(origin.own for origin, _ in self.summary.data.values()):
            yield Text(
                f"Domain adaptation between {' and '.join(map(title, self.summary.data))}", "h1"
            )
        else:
            yield Text(f"ADDA on digits: the “{self.run.name}” experiment", "h1")
        notes = self.summary.caveats()
        if len(self.records) < len(self.jobs):
            notes.append(
                f"Only {len(self.records)} of this experiment's {len(self.jobs)} runs are done."
            )
        if notes:
            yield Text(" ".join(notes), "blockquote")
        yield Text(self.summary.headline())

    def scorecard(self) -> Iterator[Text | Table]:
        """Nothing, when the run can judge no claim."""
        card = self.summary.scorecard
        judged = [row for row in card.rows if row["Verdict"] != NOT_RUN]
        if judged:
            yield Text("Scorecard", "h2")
            yield Text(f"The claims of “{paper.TITLE}” ({paper.CITATION}), checked on this run.")
            yield replace(card, rows=judged)
            if others := [str(row["Claim"]) for row in card.rows if row not in judged]:
                yield Text(f"Not run, as they need other runs or more seeds: {', '.join(others)}.")

    def tables(self, *names: str) -> list[Table]:
        return [self.summary.tables[name] for name in names if name in self.summary.tables]

    @cached_property
    def samples(self) -> Picture:
        splits = {name: self.run.domain(name).train for name in self.summary.data}
        return pictures.samples(splits, figure_1=True)

    @property
    def has_adda(self) -> bool:
        return any(record.method in ("adda", "randomized-target") for record in self.records)

    def other_methods(self) -> Iterator[Text]:
        """In the words of their docstrings."""
        recipes = self.run.experiment.recipes.values()
        names = [stage.method for recipe in recipes for stage in (recipe.pretrain, recipe.adapt)]
        for name in dict.fromkeys(names):
            if name not in ("supervised", "adda"):
                yield Text(f"The method “{name}”: {' '.join(method_named(name).__doc__.split())}")

    def shifts(self) -> Iterator[Text | Picture]:
        for seeds in by_shift(self.summary.main):
            record = min(seeds, key=lambda record: self.run.experiment.seeds.index(record.seed))
            yield Text(record.title, "h3")
            scores = (
                f"Target accuracy goes from {record.baseline.accuracy:.3f} to "
                f"{record.adapted_target.accuracy:.3f}: {record.fixed:,} test images are put "
                f"right and {record.broken:,} wrong. "
                if isinstance(record, Record)
                else ""
            )
            yield Text(f"Seed {record.seed}. {scores}{reading(record.adapt_curves)}")
            yield self.summary.adaptation_curves[record.shift]
            yield from self._diagnosis(record)

    def provenance(self) -> Iterator[Table]:
        changes = {record.recipe: record.settings | record.compute for record in self.records}
        rows = [{"Name": n, "Changes": json.dumps(c) if c else "none"} for n, c in changes.items()]
        yield Table("changes", "Each recipe's changes to the paper's protocol.", rows)
        environments = {json.dumps(r.environment): r.environment for r in self.records}
        rows = [
            {
                "Commit": found["commit"],
                "Hardware": found["hardware"],
                "Training": f"{found['precision']} on {found['device']}",
                "Versions": ", ".join(map(" ".join, found["versions"].items())),
            }
            for found in environments.values()
        ]
        yield Table("environments", "The code and the machines.", rows)

    def save(self) -> None:
        out = self.run.out
        runfolder.claim(out)
        contents = self.summary.files()
        for record in self.records:
            contents[f"records/{record.name}.json"] = record.model_dump_json() + "\n"
        diagnoses = [exhibit for exhibit in self.shifts() if isinstance(exhibit, Picture)]
        for picture in (self.samples, *diagnoses):
            contents |= {f"figures/{name}": content for name, content in picture.files().items()}
        runfolder.set_aside(out)
        runfolder.publish(out, contents)

    def _diagnosis(self, record: Outcome) -> list[Picture]:
        folder = self.run.out / "analysis" / record.job
        if not (folder / PICTURES_FILE).exists():
            return []
        return [
            Picture.load(folder, name) for name in json.loads((folder / PICTURES_FILE).read_bytes())
        ]
