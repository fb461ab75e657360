"""The two training stages."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from addalib.backbones import is_backbone
from addalib.backbones.weights import fetch
from addalib.data.domain import Split, format_of
from addalib.data.pixels import as_images
from addalib.encoders import resolve_encoder
from addalib.errors import AddalibError
from addalib.loop import Checkpoints, Observer, train
from addalib.methods import method_named, revision_of
from addalib.methods.base import TRAINING_VERSION
from addalib.models import History, Model
from addalib.provenance import environment
from addalib.runtime import choose_precision, computing, on_all_cores, random_stream
from addalib.settings import Adapt, Compute, ImageFormat, Pretrain, Schedule
from addalib.signals import Selection


def pretrain(
    source: Split,
    settings: Pretrain | None = None,
    *,
    encoder: str | Callable[[ImageFormat], torch.nn.Module] = "lenet",
    seed: int = 0,
    compute: Compute = Compute(),
    observer: Observer | None = None,
    checkpoints: Checkpoints | None = None,
    interruptible: bool = False,
) -> Model:
    """Train a base model on labelled source images.

    With `interruptible`, Ctrl-C returns the model as far as it has got.
    """
    source, settings = _labelled(source), (settings or Pretrain()).checked()
    try:
        encoder = resolve_encoder(encoder)
    except ValueError as error:
        raise AddalibError(f"The encoder {error}.") from None
    _check_suits(settings, encoder)
    encoder = fetch(encoder) if is_backbone(encoder) else encoder
    compute = on_all_cores(compute)
    with computing(compute) as device, random_stream(device, seed, "pretrain"):
        model = Model(encoder, format_of(source.images), source.classes).to(device)
        model.history = _history(settings.method, compute, device)
        images, labels = _on(device, model.inputs(source.images), source.labels)
        method = method_named(settings.method)(model, images, labels.long(), settings)
        return train(method, "pretrain", seed, observer, checkpoints, interruptible)


def adapt(
    base: Model,
    source: Split,
    target_images: Any,
    settings: Adapt | None = None,
    *,
    seed: int = 0,
    compute: Compute = Compute(),
    observer: Observer | None = None,
    checkpoints: Checkpoints | None = None,
    interruptible: bool = False,
) -> Model:
    """Adapt a copy of `base`. The target comes as images alone, so its labels cannot be read."""
    source, settings = _labelled(source), (settings or Adapt()).checked()
    if source.classes != base.classes:
        raise AddalibError(f"The model knows {base.classes}, but the source has {source.classes}.")
    _check_suits(settings, base.encoder_name)
    inputs = base.inputs(source.images)
    target_images = base.inputs(as_images(target_images, base.image, "The target"))
    settings = settings.for_sizes(len(source), len(target_images))
    compute = on_all_cores(compute)
    with computing(compute) as device, random_stream(device, seed, "adapt"):
        model = base.for_source().to(device)
        model.source_statistics, model.temperature = {}, 1.0
        model.history = _history(settings.method, compute, device)
        images, labels, target = _on(device, inputs, source.labels, target_images)
        method = method_named(settings.method)(model, images, labels.long(), target, settings)
        if settings.select == "information":
            method.selection = Selection(model, target)
        return train(method, "adapt", seed, observer, checkpoints, interruptible)


def _check_suits(settings: Schedule, encoder: str) -> None:
    if problem := settings.clash_with(encoder):
        raise AddalibError(f"{problem}.")


def _labelled(source: Split) -> Split:
    if not isinstance(source, Split):
        raise AddalibError("The source should be a split, such as addalib.as_domain(...).train.")
    if not source.labelled or len(source.classes) < 2:
        raise AddalibError("The source needs labels of at least two classes.")
    return source.with_labels()


def _history(method: str, compute: Compute, device: torch.device) -> History:
    code = {"method": f"{method}", "revision": revision_of(method), "training": TRAINING_VERSION}
    precision, origin = choose_precision(compute), code | environment()
    origin["threads"] = compute.threads
    return History(device=device.type, precision=precision, origin=origin)


def _on(device: torch.device, *arrays: np.ndarray) -> list[torch.Tensor]:
    return [torch.from_numpy(np.require(a, requirements=["C", "W"])).to(device) for a in arrays]
