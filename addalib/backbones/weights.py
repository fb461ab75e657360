"""Find a backbone's weights, and build its network. timm is imported only when that is needed."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch

from addalib import files
from addalib.backbones import PREFIX, parts_of
from addalib.errors import AddalibError

_FILE = "model.safetensors"


class Backbone(str):
    """A name such as `timm:resnet18@160`, with what a model must remember of it."""

    weights: str  # a digest of their file
    width: int  # features

    @classmethod
    def of(cls, name: str, weights: str, width: int) -> Backbone:
        backbone = cls(name)
        backbone.weights, backbone.width = weights, width
        return backbone


def fetch(name: str) -> Backbone:
    """Downloads the weights, the first time."""
    note = _note(name)
    return Backbone.of(name, note["weights"], note["width"])


def network(backbone: Backbone) -> tuple[torch.nn.Module, Callable[[Any], torch.Tensor]]:
    """With timm's own preprocessing of a Pillow image for it."""
    note = _note(backbone)
    if note["weights"] != backbone.weights:
        raise AddalibError(
            f"This model was trained on the weights of {backbone} whose SHA-256 is "
            f"{backbone.weights}, but {note['path']} has others. Put the right file at "
            f"{_folder(backbone) / _FILE}, or train the model again."
        )
    return _build(backbone, Path(note["path"]))


def _folder(name: str) -> Path:
    return files.cache_folder() / "backbones" / parts_of(name)[0]


def _note(name: str) -> dict[str, Any]:
    """Kept on disk, so that a job whose features are cached needs neither timm nor the hub."""
    own, kept = _folder(name) / _FILE, _folder(name) / f"{parts_of(name)[1] or 'own-size'}.json"
    with suppress(FileNotFoundError, ValueError):
        note = json.loads(kept.read_bytes())
        if note["state"] == files.digest(files.state(own if own.exists() else Path(note["path"]))):
            return note
    path = own if own.exists() else _download(name, own)
    model, transform = _build(name, path)
    from PIL import Image

    try:
        with torch.no_grad():
            width = model(transform(Image.new("RGB", (32, 32)))[None]).shape[1]
    except (AssertionError, RuntimeError) as error:
        raise AddalibError(f"{name} cannot take images of that size ({error}).") from error
    with path.open("rb") as file:
        weights = hashlib.file_digest(file, "sha256").hexdigest()
    note = {"path": str(path), "state": files.digest(files.state(path))}
    files.write(kept, json.dumps(note := note | {"weights": weights, "width": width}))
    return note


def _published(name: str) -> Any:
    import timm

    model = parts_of(name)[0]
    with suppress(RuntimeError):  # an unknown tag
        if (about := timm.get_pretrained_cfg(model)) and about.hf_hub_id:
            return about
    from difflib import get_close_matches

    guess = get_close_matches(model, timm.list_pretrained(), n=1)
    hint = f" Did you mean {PREFIX}{guess[0]}?" if guess else ""
    raise AddalibError(f"timm has no pretrained model {model} on the Hugging Face hub.{hint}")


def _download(name: str, own: Path) -> Path:
    from huggingface_hub import hf_hub_download

    about = _published(name)
    file = str(Path(about.hf_hub_filename or _FILE).with_suffix(".safetensors"))
    file = file.replace("pytorch_model", "model")
    try:
        return Path(hf_hub_download(about.hf_hub_id, file))
    except Exception as error:  # the hub's client raises its HTTP library's errors too
        raise AddalibError(
            f"Could not download the weights of {name} ({str(error).splitlines()[0]})\nFetch "
            f"https://huggingface.co/{about.hf_hub_id}/resolve/main/{file} by other means, and "
            f"save it as {own}"
        ) from error


def _build(name: str, path: Path) -> tuple[torch.nn.Module, Callable[[Any], torch.Tensor]]:
    import timm

    (model, side), fixed = parts_of(name), _published(name).fixed_input_size
    options: dict[str, Any] = {"img_size": side} if side and fixed else {}
    options["pretrained_cfg_overlay"] = {"file": str(path), "custom_load": False}
    try:
        with torch.random.fork_rng([]):
            built = timm.create_model(model, pretrained=True, num_classes=0, **options).eval()
    except Exception as error:  # safetensors and timm each have errors of their own
        raise AddalibError(f"{path} does not hold the weights of {name} ({error}).") from error
    config = timm.data.resolve_data_config({"img_size": side}, model=built)
    return built, timm.data.create_transform(**config)
