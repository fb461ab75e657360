"""Published results: records beside the models of one seed, in a folder under figures/.

The models go by name and not by hash, as a reader's data files need not be the authors'.
"""

from pathlib import Path
from typing import Any

from addalib.errors import AddalibError
from addalib.files import RUN_MARKER, project_folder
from addalib.study.identity import Identity
from addalib.study.records import Record, in_order, recorded


def is_published(folder: Path) -> bool:
    return any(folder.glob("models/*.safetensors")) and not (folder / RUN_MARKER).exists()


def published_folders(project: Path | None = None) -> list[Path]:
    """The paper's first."""
    folders = filter(is_published, (project or project_folder()).glob("figures/*"))
    return sorted(folders, key=lambda folder: (folder.name != "paper", folder))


def published_files(folder: Path, job: Identity) -> tuple[Path, Path, Path]:
    """The base model, the adapted model and its answers by epoch."""
    base, adapted = f"{job.recipe}-{job.source.name}-{job.seed}", job.name
    names = f"{base}.safetensors", f"{adapted}.safetensors", f"{adapted}.answers.npz"
    return folder / "models" / names[0], folder / "models" / names[1], folder / "models" / names[2]


def published_records(folder: Path) -> list[Record]:
    """Every record of a seed that has a model, so that a missing model is noticed."""
    if not is_published(folder):
        raise AddalibError(
            f"{folder} has no published models. Those are kept in a checkout, as "
            "figures/paper/models/, and not in the installed package."
        )
    seeds = {path.stem.rpartition("-")[2] for path in folder.glob("models/*.safetensors")}
    records = in_order(record for record in recorded(folder) if str(record.seed) in seeds)
    known = {path for record in records for path in published_files(folder, record)}
    if strays := {*folder.glob("models/*.safetensors")} - known:
        raise AddalibError(f"{min(strays)} has no record in {folder / 'records'}.")
    return records


def published_experiment(folder: Path) -> dict[str, Any]:
    """The settings of an experiment that goes through the stages with these models."""
    records = published_records(folder)
    recipes: dict[str, Any] = {}
    for record in records:
        recipes.setdefault(record.recipe, record.settings | {"shifts": []})
        recipes[record.recipe]["shifts"].append(record.shift)
    sizes = {r.source.name: r.in_domain.size for r in records}
    sizes |= {r.target.name: r.target_size for r in records}
    return {
        "domains": {side.name: side.place for r in records for side in (r.source, r.target)},
        "seeds": sorted({record.seed for record in records}),
        "recipes": recipes,
        "test_images": sizes,
        "published": folder.resolve(),
        "notes": ["The models are the published ones, and were not trained on this machine."],
    }


def published_model(folder: Path, job: Identity, stage: str) -> bytes:
    def facts(of: Identity) -> tuple[object, ...]:
        return of.name, of.settings, of.training_version, of.revisions

    if facts(job) not in map(facts, published_records(folder)):
        raise AddalibError(
            f"{folder} has no model of {job.name} with these settings. To train one, run the "
            "experiment by its name, such as `paper`."
        )
    return published_files(folder, job)[stage == "adapt"].read_bytes()
