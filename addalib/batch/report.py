"""The page that 04_report.ipynb fills, and the folder that it is saved in."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

from IPython.display import Markdown, display

from addalib import files
from addalib.batch import runfolder
from addalib.batch.jobs import Run
from addalib.batch.saved import PICTURES_FILE
from addalib.batch.stages import describe_method
from addalib.errors import AddalibError
from addalib.study import Picture, Table, Text
from addalib.study.exhibits import to_csv
from addalib.study.records import RECORD_FILE, Record, in_order, read_saved, recorded
from addalib.study.results import read_folder, results

_KINDS = ("confusion", "tsne", "tsne-together", "errors", "grad-cam")


@dataclass(repr=False)
class Report:
    """Shows sections in the notebook, and remembers them until `save`."""

    folder: Path
    records: list[Record]
    run: Run | None = None  # without one, there are records alone
    notes: list[str] = field(default_factory=list)
    sections: dict[str, list[Any]] = field(default_factory=dict)

    @classmethod
    def open(
        cls, experiment: Any, out: Any = None, data: Any = None, records: Any = None
    ) -> Report:
        """Of the experiment's analysed runs; or of a folder's records, which needs no data."""
        folder = files.in_project(records or out or "")
        if records or (out and (folder / "records").is_dir() and not any(folder.glob("analysis"))):
            return cls(folder, read_folder(folder))
        run = Run.open(experiment, out, data)
        paths = [job.analysis_folder / RECORD_FILE for job in run.jobs()]
        found = [read_saved(Record, path) for path in paths if path.exists()]
        missing = run.experiment.recipes.keys() - {record.recipe for record in found}
        older = [record for record in recorded(run.out) if record.recipe in missing]
        if not found + older:
            raise AddalibError(f"Run 03_analysis.ipynb first: {run.out} has no analysed shift.")
        notes = []
        if older:
            notes.append(
                f"The results of {', '.join(sorted({record.recipe for record in older}))} are "
                "those that this folder recorded. The code, the settings or the data have changed "
                "since, so running the experiment would train anew."
            )
        if len(found + older) < len(paths):
            notes.append(f"Only {len(found + older)} of the {len(paths)} runs are done.")
        return cls(run.out, in_order(found + older), run, notes)

    def results(self) -> Any:
        return results(self.records)

    def show(self, heading: str, *exhibits: Any, level: int = 2) -> None:
        """An empty section is left out. Showing a heading again replaces its section."""
        shown = [e for e in exhibits if e and not (isinstance(e, Table) and e.frame.empty)]
        self.sections[heading] = shown and [Text(heading, f"h{level}"), *shown]
        display(*self.sections[heading])

    def methods(self) -> Iterator[Markdown]:
        """In the words of their docstrings."""
        known = {name: text for r in self.records for name, text in r.descriptions.items()}
        for name in dict.fromkeys(m for record in self.records for m in record.methods.values()):
            yield describe_method(name, known.get(name, ""))

    def illustrated(self, seeds: list[Record]) -> Record:
        """The seed whose analysis has pictures, or else the first."""
        drawn = (r for r in seeds if (self.folder / "analysis" / r.job / PICTURES_FILE).exists())
        return next(drawn, seeds[0])

    def pictures(self, record: Record) -> list[Picture]:
        """Those that 03_analysis.ipynb saved, or else their copies beside the records."""
        job = self.folder / "analysis" / Path(record.job).name
        if (job / PICTURES_FILE).exists():
            names = json.loads((job / PICTURES_FILE).read_bytes())
            return [Picture.load(job / f"{Path(name).name}.png") for name in names]
        kinds = () if self.run else _KINDS  # a run's figures/ may be of other settings
        return [p for kind in kinds for p in self.saved(f"{kind}-{'-'.join(record.shift)}")]

    def saved(self, name: str) -> list[Picture]:
        """From figures/, with or without a figure's number."""
        paths = [
            p for pre in ("", "figure-?-") for p in self.folder.glob(f"figures/{pre}{name}.png")
        ]
        return [Picture.load(path) for path in paths[:1]]

    def stage_pages(self, record: Record) -> Text | None:
        pages = {
            "pretraining": f"pretrain/{record.pretrain_folder}/01_pretrain.html",
            "adaptation": f"adapt/{record.adapt_folder}/02_adapt.html",
            "analysis": f"analysis/{record.job}/03_analysis.html",
        }
        links = {name: quote(page) for name, page in pages.items() if (self.folder / page).exists()}
        return Text(f"The notebooks of seed {record.seed}:", links=links) if links else None

    def save(self, claims: Any, provenance: dict[str, Any], html: bool = True) -> None:
        """Every file that this replaces is kept in earlier/."""
        exhibits = [exhibit for section in self.sections.values() for exhibit in section]
        contents: dict[str, bytes | str] = {
            "results.csv": to_csv(self.results()),
            "claims.csv": to_csv(Table("claims", claims, "").numbers()),
            "provenance.json": json.dumps(provenance, indent=1) + "\n",
        }
        for exhibit in (Table("claims", claims, "The paper's claims."), *exhibits):
            if isinstance(exhibit, Picture | Table):
                folder = "tables" if isinstance(exhibit, Table) else "figures"
                contents |= {f"{folder}/{name}": data for name, data in exhibit.files().items()}
        if html:
            from addalib.batch.export import page_of  # slow to import, and the batch exports itself

            contents["report.html"] = page_of(exhibits)
        if self.run:
            contents |= {f"records/{r.name}.json": r.model_dump_json() + "\n" for r in self.records}
            runfolder.publish_report(self.folder, contents)
        else:
            runfolder.publish(self.folder, contents)
