"""`addalib adapt`: the best recipe between two of the user's domains."""

from collections.abc import Sequence
from pathlib import Path

from addalib.batch import runfolder
from addalib.batch.experiment import Recipe
from addalib.batch.jobs import Job, Run
from addalib.batch.loading import load_experiment, with_overrides
from addalib.batch.stages import adapted_model
from addalib.data.cache import data_folder
from addalib.data.catalogue import locate, name_of
from addalib.data.folders import walk
from addalib.errors import AddalibError
from addalib.prediction import write_predictions
from addalib.study.identity import MODEL_FILE

BASE_MODEL_FILE, PREDICTIONS_FILE = "base-model.safetensors", "predictions.csv"
_FEWEST_STEPS = 350


def best_recipe(source_images: int, target_images: int) -> Recipe:
    """The recipe of params/best.yaml, with fewer steps for fewer images."""
    recipe = load_experiment("best").recipes["best"]
    shortened = {}
    for stage, count in {"pretrain": source_images, "adapt": target_images}.items():
        schedule = getattr(recipe, stage)
        if stage == "adapt":  # a few hundred images need more passes than that limit allows
            schedule = schedule.model_copy(update={"most_passes": None})
        steps = min(schedule.length(count)[1], max(_FEWEST_STEPS, round(15 * count**0.5)))
        shortened[stage] = schedule.model_copy(update={"steps": steps})
    return recipe.model_copy(update=shortened)


def own_job(source: str, target: str, out: Path, data: Path | None, changes: Sequence[str]) -> Job:
    """Reads both domains, so that a bad file is named before any training."""
    places = {"source": locate(source, Path()), "target": locate(target, Path())}
    named = {name_of(place): place for place in places.values()}
    domains = named if len(named) == 2 else places
    if places["source"] == places["target"]:
        raise AddalibError(f"{source} is both the source and the target.")
    inside = out.is_dir() and any(out.resolve().is_relative_to(place) for place in places.values())
    if inside and any(images for _, images, _ in walk(out)):
        raise AddalibError(f"--out {out} is a folder of images. Choose another.")

    def run_with(recipe: Recipe) -> Run:
        values = {"domains": domains, "shifts": [[*domains]], "recipes": {"best": recipe.changes()}}
        experiment = with_overrides(values, changes, "of `addalib adapt`", Path())
        return Run(experiment, "adapt", out.resolve(), data_folder(data))

    counts = [origin.n_train for origin in run_with(best_recipe(1, 1)).origins.values()]
    return run_with(best_recipe(*counts)).job()


def deliver(job: Job) -> None:
    """Put the models and the predictions at the top of the run folder."""
    model, predictions = job.adapt_folder / MODEL_FILE, job.analysis_folder / PREDICTIONS_FILE
    # Always anew: files may have been renamed, which changes no model.
    write_predictions(
        adapted_model(job), job.run.experiment.domains[job.target], predictions, job.run.data
    )
    made = {
        BASE_MODEL_FILE: job.pretrain_folder / MODEL_FILE,
        MODEL_FILE: model,
        PREDICTIONS_FILE: predictions,
    }
    runfolder.publish(job.run.out, {name: path.read_bytes() for name, path in made.items()})
