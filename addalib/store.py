"""Models and checkpoints on disk. Both are safetensors files, so loading one runs no code."""

import json
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from addalib import files
from addalib.errors import AddalibError
from addalib.methods.base import Method
from addalib.models import History, Model
from addalib.settings import ImageFormat

FORMAT_VERSION = 1
CHECKPOINT_SECONDS = 20.0
_SOURCE = "source_statistics/"


def save_model(model: Model, path: str | Path) -> None:
    """The file carries the class names, the image format and the training history."""
    about = {
        "encoder": model.encoder_name,
        "image": model.image.model_dump(),
        "classes": model.classes,
        "history": asdict(model.history),
    }
    statistics = {_SOURCE + name: value for name, value in model.source_statistics.items()}
    _write(Path(path), model.state_dict() | statistics, about)


def load_model(path: str | Path) -> Model:
    tensors, about = _read(Path(path))
    with torch.random.fork_rng([]):  # initial weights would draw from the caller's stream
        model = Model(about["encoder"], ImageFormat(**about["image"]), about["classes"])
    for name in [name for name in tensors if name.startswith(_SOURCE)]:
        model.source_statistics[name.removeprefix(_SOURCE)] = tensors.pop(name)
    model.load_state_dict(tensors)
    model.history = History(**about["history"])
    return model.eval()


class FolderCheckpoints:
    """Keeps a method's latest state in a job's folder, and its progress for the batch to show."""

    def __init__(self, folder: Path) -> None:
        self.path, self.progress = folder / "checkpoint.safetensors", folder / "progress"
        self.saved_at = time.monotonic()

    def offer(self, method: Method, share_done: float) -> None:
        files.write(self.progress, f"{share_done:.4f}")
        if time.monotonic() - self.saved_at < CHECKPOINT_SECONDS:
            return
        tensors = {f"weights/{name}": value for name, value in method.state_dict().items()}
        for number, optimizer in enumerate(method.optimizers):
            for index, state in optimizer.state_dict()["state"].items():
                tensors |= {f"{number}/{index}/{name}": value for name, value in state.items()}
        _write(self.path, tensors, {"history": asdict(method.model.history)})
        self.saved_at = time.monotonic()

    def restore(self, method: Method) -> None:
        if not self.path.exists():
            return
        tensors, about = _read(self.path)
        method.load_state_dict({name: tensors[f"weights/{name}"] for name in method.state_dict()})
        for number, optimizer in enumerate(method.optimizers):
            state: dict[int, dict[str, Tensor]] = {}
            for key, value in tensors.items():
                if key.startswith(f"{number}/"):
                    _, index, name = key.split("/")
                    state.setdefault(int(index), {})[name] = value
            optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
        method.model.history = History(**about["history"])

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)
        self.progress.unlink(missing_ok=True)


def _write(path: Path, tensors: dict[str, Tensor], about: dict[str, Any]) -> None:
    on_cpu = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    files.write(path, save(on_cpu, {"addalib": json.dumps({"format": FORMAT_VERSION, **about})}))


def _read(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    try:
        with safe_open(path, "pt") as file:
            about = json.loads((file.metadata() or {})["addalib"])
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    except FileNotFoundError:
        raise AddalibError(f"There is no model at {path}.") from None
    except (SafetensorError, KeyError, ValueError) as error:
        raise AddalibError(
            f"{path} is damaged or was not written by addalib ({error}). "
            "If it belongs to a run, delete it and run again: that job is then trained anew."
        ) from error
    if about["format"] > FORMAT_VERSION:
        raise AddalibError(f"{path} comes from a newer addalib. Upgrade to open it.")
    return tensors, about
