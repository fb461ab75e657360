"""The training stages of a job: load the finished model if there is one, or train and save it."""

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np

from addalib import files, runfolder
from addalib.curves import adaptation_observer, pretraining_observer
from addalib.errors import AddalibError
from addalib.jobs import ANSWERS_FOLDER, MODEL_FILE, Job
from addalib.models import Model
from addalib.runtime import choose_device
from addalib.store import FolderCheckpoints, load_model, save_model
from addalib.training import adapt, pretrain


def pretrain_stage(job: Job) -> Model:
    def train(checkpoints: FolderCheckpoints) -> Model:
        source = job.run.domain(job.source)
        return pretrain(
            source.train,
            job.settings.pretrain,
            encoder=job.settings.encoder,
            seed=job.seed,
            compute=job.compute,
            observer=pretraining_observer(source.test),
            checkpoints=checkpoints,
        )

    _train_once(job, job.pretrain_folder, train)
    return base_model(job)


def adapt_stage(job: Job) -> Model:
    base = base_model(job)

    def keep(epoch: int, answers: np.ndarray) -> None:
        path = job.adapt_folder / ANSWERS_FOLDER / f"{epoch}.json"
        files.write(path, json.dumps(answers.tolist(), separators=(",", ":")))

    def train(checkpoints: FolderCheckpoints) -> Model:
        source, target = job.run.domain(job.source), job.run.domain(job.target)
        return adapt(
            base,
            source.train,
            target.train.images,
            job.settings.adapt,
            seed=job.seed,
            compute=job.compute,
            observer=adaptation_observer(base, source.test, target.test, keep),
            checkpoints=checkpoints,
        )

    _train_once(job, job.adapt_folder, train)
    return adapted_model(job)


def base_model(job: Job) -> Model:
    return _finished(job, job.pretrain_folder, "01_pretrain", job.describe(with_target=False))


def adapted_model(job: Job) -> Model:
    return _finished(job, job.adapt_folder, "02_adapt", job.describe())


def _train_once(job: Job, folder: Path, train: Callable[[FolderCheckpoints], Model]) -> None:
    runfolder.claim(job.run.out)
    if not (folder / MODEL_FILE).exists():
        checkpoints = FolderCheckpoints(folder)
        save_model(train(checkpoints), folder / MODEL_FILE)
        checkpoints.discard()


def _finished(job: Job, folder: Path, notebook: str, what: str) -> Model:
    if not (folder / MODEL_FILE).exists():
        raise AddalibError(
            f"Run {notebook}.ipynb first, for {what}. "
            f"{job.run.out} has no such model for these settings and data."
        )
    return load_model(folder / MODEL_FILE).to(choose_device(job.compute))
