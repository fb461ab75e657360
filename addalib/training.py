"""The two training stages."""

from typing import Any

import numpy as np
import torch

from addalib.data.domain import Split, check_images, format_of
from addalib.data.pixels import as_images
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
    interruptible: bool = False,
) -> Model:
    """Train a base model on labelled source images.

    With `interruptible`, Ctrl-C returns the model as far as it has got.
    """
    _check_labelled(source)
    with computing(compute) as device, random_stream(device, seed, "pretrain"):
        model = Model(encoder, format_of(source.images), source.classes).to(device)
        model.history = History(device=device.type, precision=choose_precision(compute))
        images, labels = _on(device, source.images, source.labels)
        method = method_named(settings.method)(model, images, labels.long(), settings)
        return train(method, "pretrain", seed, observer, checkpoints, interruptible)


def adapt(
    base: Model,
    source: Split,
    target_images: Any,
    settings: Adapt = Adapt(),
    *,
    seed: int = 0,
    compute: Compute = Compute(),
    observer: Observer | None = None,
    checkpoints: Checkpoints | None = None,
    interruptible: bool = False,
) -> Model:
    """Adapt a copy of `base`. The target comes as images alone, so its labels cannot be read."""
    _check_labelled(source)
    if source.classes != base.classes:
        raise AddalibError(f"The model knows {base.classes}, but the source has {source.classes}.")
    check_images(source.images, base.image)
    target_images = as_images(target_images, base.image, "The target")
    settings = settings.for_sizes(len(source), len(target_images))
    with computing(compute) as device, random_stream(device, seed, "adapt"):
        model = base.for_source().to(device)
        model.source_statistics = {}
        model.history = History(device=device.type, precision=choose_precision(compute))
        images, labels, target = _on(device, source.images, source.labels, target_images)
        method = method_named(settings.method)(model, images, labels.long(), target, settings)
        if settings.select == "information":
            method.selection = Selection(model, target)
        return train(method, "adapt", seed, observer, checkpoints, interruptible)


def _check_labelled(source: Split) -> None:
    if not source.labelled:
        raise AddalibError("The source has no labels. It needs at least two classes.")


def _on(device: torch.device, *arrays: np.ndarray) -> list[torch.Tensor]:
    return [
        torch.from_numpy(np.require(array, requirements=["C", "W"])).to(device) for array in arrays
    ]
