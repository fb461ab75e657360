"""`addalib adapt`: one job between two of the user's domains, and what it leaves them."""

import csv
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from io import StringIO
from pathlib import Path
from typing import Any

from addalib import files
from addalib.batch import runfolder
from addalib.batch.choosing import RECIPES, Choice, choose
from addalib.batch.jobs import Job, Run
from addalib.batch.loading import with_overrides
from addalib.batch.stages import adapted_model, base_model
from addalib.data.cache import data_folder
from addalib.data.catalogue import locate, name_of
from addalib.data.folders import walk
from addalib.data.own import listing
from addalib.data.sheets import has_labels
from addalib.errors import AddalibError
from addalib.prediction import write_predictions
from addalib.runtime import on_all_cores
from addalib.settings import Compute
from addalib.store import save_model
from addalib.study.identity import MODEL_FILE
from addalib.study.records import RECORD_FILE, Record, read_saved

PREDICTIONS_FILE = "predictions.csv"


@dataclass(frozen=True)
class Request:
    """The command's arguments."""

    source: str
    target: str
    out: Path
    data: Path | None
    changes: Sequence[str]
    recipe: str | None

    def check(self) -> Job:
        """Reads both domains, so that a bad file is named before the folder is made."""
        source, target = self.places
        if source == target:
            raise AddalibError(f"{self.source} is both the source and the target.")
        inside = any(self.out.resolve().is_relative_to(place) for place in self.places)
        if inside and self.out.is_dir() and any(images for _, images, _ in walk(self.out)):
            raise AddalibError(f"--out {self.out} is a folder of images. Choose another.")
        if self.recipe not in (None, *RECIPES):
            raise AddalibError(f"--recipe should be {' or '.join(RECIPES)}, not {self.recipe!r}.")
        first = Choice(name=self.recipe or "best", reasons=[])
        return self._job(first, 1, 1, {"image": {}})  # small, until the images are counted

    def job(self, checked: Job) -> Job:
        """What was chosen for a source is kept, so that another machine carries on with it."""
        source, target = (checked.run.origins[name] for name in (checked.source, checked.target))
        key = files.digest(source.fingerprint, source.files, self.recipe)
        if not (kept := self.out / "workflow" / f"choice-{key}.json").exists():
            if self.recipe != "photos":
                print("Trying a small network on the source, to see what suits it.")
            threads = on_all_cores(Compute()).threads
            settings = Compute.model_validate({"threads": threads} | checked.compute.changes())
            choice = choose(checked.run.domain(checked.source), self.recipe, settings)
            files.write(kept, json.dumps({"choice": dict(choice), "threads": threads}))
        saved = json.loads(kept.read_bytes())
        choice, compute = Choice(**saved["choice"]), {"threads": saved["threads"]}
        image = choice.image(max(source.n_images, target.n_images)).changes()
        return self._job(
            choice, source.n_train, target.n_images, {"image": image, "compute": compute}
        )

    @property
    def places(self) -> tuple[str, str]:
        return locate(self.source, Path()), locate(self.target, Path())

    def _job(self, choice: Choice, n_source: int, n_target: int, shared: dict[str, Any]) -> Job:
        domains = {name_of(place): place for place in self.places}
        if len(domains) < 2:
            domains = dict(zip(("source", "target"), self.places, strict=True))
        values = shared | {
            "domains": domains,
            "shifts": [[*domains]],
            "recipes": {choice.name: choice.recipe(n_source, n_target).changes()},
            "score_on": "all",
            "judge": True,
            "notes": choice.reasons,
        }
        experiment = with_overrides(values, self.changes, "of `addalib adapt`", Path())
        return Run(experiment, "adapt", self.out.resolve(), data_folder(self.data)).job()


def deliver(job: Job) -> None:
    """Put the models and the predictions at the top of the run folder, as the verdict has it."""
    record, made = read_saved(Record, job.analysis_folder / RECORD_FILE), job.analysis_folder
    if not (verdict := record.verdict):
        raise AddalibError("`addalib adapt` needs `judge: true`.")
    models = {"base": base_model(job), "adapted": adapted_model(job)}
    for name, model in models.items():
        model.temperature = verdict.evidence[name].temperature
        save_model(model, made / f"{name}-{MODEL_FILE}")
    place = job.run.experiment.domains[job.target]
    write_predictions(models[verdict.delivered], place, made / PREDICTIONS_FILE, job.run.data)
    names = {
        name: name for name in (*(f"{kind}-{MODEL_FILE}" for kind in models), PREDICTIONS_FILE)
    }
    names[MODEL_FILE] = f"{verdict.delivered}-{MODEL_FILE}"
    runfolder.publish(job.run.out, {to: (made / name).read_bytes() for to, name in names.items()})
    if record.sheet:
        _write_sheet(job.run.out / record.sheet, Path(place), record.to_label)


def _write_sheet(sheet: Path, target: Path, first: list[str]) -> None:
    """It lists all images, under the target's name, so that as a target it trains nothing anew."""
    if not (found := listing(target)) or (sheet.exists() and has_labels(sheet)):
        return
    root = target if target.is_dir() else target.parent
    asked = [Path(os.path.normpath(root / name)) for name in first]
    text = StringIO()
    rows = csv.writer(text)
    rows.writerow(("file", "label"))
    for file in dict.fromkeys([*asked, *(Path(os.path.normpath(file)) for file in found.files)]):
        rows.writerow((files.as_cell(Path(os.path.relpath(file, sheet.parent)).as_posix()), ""))
    files.write(
        sheet, text.getvalue().encode("utf-8-sig", "surrogateescape"), files.backup_beside(sheet)
    )
