"""The two training stages."""

import numpy as np
import torch

from addalib.data.domain import Split, check_images, format_of
from addalib.errors import AddalibError
from addalib.loop import Checkpoints, Observer, train
from addalib.methods import method_named
from addalib.models import History, Model
from addalib.runtime import choose_precision, computing, random_stream
from addalib.selection import Selection
from addalib.settings import Adapt, Compute, EncoderName, Pretrain


def pretrain(
    source: Split,
    settings: Pretrain = Pretrain(),
    *,
    encoder: EncoderName = "lenet",
    seed: int = 0,
    compute: Compute = Compute(),
    observer: Observer | None = None,
    checkpoints: Checkpoints | None = None,
) -> Model:
    """Train a base model on labelled source images."""
    with computing(compute) as device, random_stream(device, seed, "pretrain"):
        model = Model(encoder, format_of(source.images), source.classes).to(device)
        model.history = History(device=device.type, precision=choose_precision(compute))
        images, labels = _on(device, source.images, source.labels)
        method = method_named(settings.method)(model, images, labels.long(), settings)
        return train(method, "pretrain", seed, observer, checkpoints)


def adapt(
    base: Model,
    source: Split,
    target_images: np.ndarray,
    settings: Adapt = Adapt(),
    *,
    seed: int = 0,
    compute: Compute = Compute(),
    observer: Observer | None = None,
    checkpoints: Checkpoints | None = None,
) -> Model:
    """Adapt a copy of `base`. The target comes as images alone, so its labels cannot be read."""
    if source.classes != base.classes:
        raise AddalibError(f"The model knows {base.classes}, but the source has {source.classes}.")
    check_images(source.images, base.image)
    check_images(target_images, base.image)
    with computing(compute) as device, random_stream(device, seed, "adapt"):
        model = base.for_source().to(device)
        model.source_statistics = {}
        model.history = History(device=device.type, precision=choose_precision(compute))
        images, labels, target = _on(device, source.images, source.labels, target_images)
        method = method_named(settings.method)(model, images, labels.long(), target, settings)
        if settings.select == "information":
            method.selection = Selection(model, target)
        return train(method, "adapt", seed, observer, checkpoints)


def _on(device: torch.device, *arrays: np.ndarray) -> list[torch.Tensor]:
    return [
        torch.from_numpy(np.require(array, requirements=["C", "W"])).to(device) for array in arrays
    ]
