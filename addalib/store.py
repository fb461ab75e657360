"""Models and checkpoints on disk. Both are safetensors files, so loading one runs no code."""

import json
import math
import os
import time
import zlib
from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import reduce
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from addalib import files
from addalib.backbones import checked_name
from addalib.backbones.weights import Backbone
from addalib.encoders import ENCODERS
from addalib.errors import AddalibError
from addalib.methods.base import Method
from addalib.models import History, Model
from addalib.parts import Part
from addalib.runtime import random_state
from addalib.settings import ImageFormat

FORMAT_VERSION = 2
CHECKPOINT_SECONDS = float(os.environ.get("ADDALIB_CHECKPOINT_SECONDS", 20))
_SOURCE = "source_statistics/"


def save_model(model: Model, path: str | Path) -> None:
    """The file carries the class names, the image format and the training history."""
    about = {
        "encoder": model.encoder_name,
        "image": model.image.model_dump(),
        "classes": model.classes,
        "history": asdict(model.history),
        "temperature": model.temperature,
    }
    if isinstance(model.encoder_name, Backbone):
        about["backbone"] = vars(model.encoder_name)
    _write(Path(path), model.state_dict() | _under(_SOURCE, model.source_statistics), about)


def load_model(path: str | Path, encoder: Callable[[ImageFormat], Any] | None = None) -> Model:
    """A model with an encoder of your own needs that `encoder`: the file imports nothing."""
    tensors, about = _read(Path(path))
    name = about["encoder"]
    if "backbone" in about:
        try:
            name = Backbone.of(checked_name(name), **about["backbone"])
        except ValueError as error:
            raise AddalibError(f"{path} names the encoder {name!r}, which {error}.") from None
    elif name not in ENCODERS:
        if encoder is None:
            raise AddalibError(
                f"{path} was trained with the encoder {name!r}, and a model file never imports "
                "code. Give that function: load_model(path, encoder=...), or --encoder module:name."
            )
        name = Part.of(encoder, name)
    with torch.random.fork_rng([]):  # initial weights would draw from the caller's stream
        model = Model(name, ImageFormat(**about["image"]), about["classes"])
    model.source_statistics = _take(tensors, _SOURCE)
    try:
        model.load_state_dict(tensors)
    except RuntimeError as error:
        raise AddalibError(f"The weights in {path} do not fit this encoder. {error}") from error
    model.history, model.temperature = History(**about["history"]), about.get("temperature", 1.0)
    return model.eval()


class FolderCheckpoints:
    """Keeps a method's latest state in a job's folder, and its progress for the batch to show."""

    def __init__(self, folder: Path) -> None:
        self.path, self.progress = folder / "checkpoint.safetensors", folder / "progress"
        self.saved_at, self.shown_at = time.monotonic(), -math.inf

    def offer(self, method: Method, share_done: float) -> None:
        now = time.monotonic()
        if now - self.shown_at > 1:
            files.write(self.progress, f"{share_done:.4f}")
            self.shown_at = now
        if now - self.saved_at < CHECKPOINT_SECONDS:
            return
        tensors = _under("weights/", method.state_dict())
        tensors |= _under("epoch/", {k: torch.stack(v) for k, v in method.epoch_so_far.items()})
        tensors |= _under("random/", dict(enumerate(random_state(method.model.device))))
        for number, optimizer in enumerate(method.optimizers):
            for index, state in optimizer.state_dict()["state"].items():
                tensors |= _under(f"{number}/{index}/", state)
        about = {"history": asdict(method.model.history), "shown": [*method.epoch_so_far]}
        _write(self.path, tensors, about)
        self.saved_at = time.monotonic()

    def restore(self, method: Method) -> None:
        if not self.path.exists():
            return
        tensors, about = _read(self.path)
        method.load_state_dict(_take(tensors, "weights/"))
        method.resumed_random_state = [s for _, s in sorted(_take(tensors, "random/").items())]
        method.epoch_so_far = {
            name: [*tensors[f"epoch/{name}"].to(method.model.device)] for name in about["shown"]
        }
        for number, optimizer in enumerate(method.optimizers):
            states = {}
            for index, parameter in enumerate(optimizer.param_groups[0]["params"]):
                if state := _take(tensors, f"{number}/{index}/"):
                    # Fused Adam reads raw memory, so a moment must be laid out as its parameter is.
                    states[index] = {
                        name: torch.empty_like(parameter).copy_(value) if value.dim() else value
                        for name, value in state.items()
                    }
            optimizer.load_state_dict(optimizer.state_dict() | {"state": states})
        history, now = History(**about["history"]), method.model.history.origin
        if not now.items() <= history.origin.items():
            history.origin = now | {"begun_with": history.origin}
        method.model.history = history

    def discard(self) -> None:
        for path in (self.path, self.progress, *self.path.parent.glob(".*.safetensors.*.partial")):
            path.unlink(missing_ok=True)


def _under(prefix: str, tensors: Mapping[Any, Tensor]) -> dict[str, Tensor]:
    return {f"{prefix}{name}": value for name, value in tensors.items()}


def _take(tensors: dict[str, Tensor], prefix: str) -> dict[str, Tensor]:
    return {
        key.removeprefix(prefix): tensors.pop(key) for key in [*tensors] if key.startswith(prefix)
    }


def _checksum(tensors: dict[str, Tensor]) -> int:
    """A power cut can leave a file of the right length with the wrong bytes."""
    parts = (tensors[name].reshape(-1).view(torch.uint8).numpy().data for name in sorted(tensors))
    return reduce(lambda total, part: zlib.crc32(part, total), parts, 0)


def _write(path: Path, tensors: dict[str, Tensor], about: dict[str, Any]) -> None:
    on_cpu = {name: tensor.cpu().contiguous().clone() for name, tensor in tensors.items()}  # untied
    about = {"format": FORMAT_VERSION, "checksum": _checksum(on_cpu), **about}
    files.write(path, save(on_cpu, {"addalib": json.dumps(about)}))


def _read(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    if not path.is_file():
        raise AddalibError(f"There is no model at {path}.")
    try:
        with safe_open(path, "pt") as file:
            about = json.loads((file.metadata() or {})["addalib"])
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        if about["format"] > FORMAT_VERSION:
            raise AddalibError(f"{path} comes from a newer addalib. Upgrade to open it.")
        if about["checksum"] != _checksum(tensors):
            raise ValueError("its checksum is wrong")
    except (SafetensorError, KeyError, ValueError) as error:
        raise AddalibError(
            f"{path} is damaged or was not written by addalib ({error}). "
            "If it belongs to a run, delete it and run again: that job is then trained anew."
        ) from error
    return tensors, about
