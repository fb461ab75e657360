"""Load a domain: download what is missing, preprocess once, and keep the arrays."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import numpy as np
from filelock import FileLock
from platformdirs import user_cache_path
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save

from addalib import files
from addalib.data import builtin
from addalib.data.catalogue import FILES, Origin
from addalib.data.domain import Domain, Split, preprocess
from addalib.data.readers import READERS
from addalib.errors import AddalibError
from addalib.settings import DOMAINS, ImageFormat

_SPLITS = ("train", "test")


def cache_folder() -> Path:
    return Path(os.environ.get("ADDALIB_CACHE") or user_cache_path("addalib")).expanduser()


def data_folder(data: str | Path | None = None) -> Path:
    chosen = data or os.environ.get("ADDALIB_DATA") or cache_folder() / "data"
    return Path(chosen).expanduser().resolve()


def load_domain(
    name: str, data: str | Path | None = None, image: ImageFormat = ImageFormat()
) -> Domain:
    """`mnist`, `usps` or `svhn` from the folder `data`; `handwritten`, `printed` or `street`."""
    path, origin = prepare(name, data, image)
    arrays = load_file(path)
    train, test = (Split(arrays[f"{part}_images"], arrays[f"{part}_labels"]) for part in _SPLITS)
    return Domain(train, test, origin)


def prepare(name: str, data: str | Path | None, image: ImageFormat) -> tuple[Path, Origin]:
    """Make sure that the domain is in the cache. When it is, this reads only a header."""
    name = name.lower()
    if name not in DOMAINS:
        raise AddalibError(f"There is no domain {name!r}. Choose from {', '.join(DOMAINS)}.")
    folder = cache_folder() / "arrays"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / f"{name}.lock"):  # notebooks started together do the work once
        sources = _fetch(name, data_folder(data))
        states = [(p.stat().st_size, p.stat().st_ctime_ns) for p in sources]
        code = files.digest_files(Path(__file__).parent.glob("*.py"))
        made_from = files.digest(states, code)
        path = folder / f"{name}-{files.digest([*map(str, sources)], image.changes())}.safetensors"
        with suppress(FileNotFoundError, SafetensorError), safe_open(path, "numpy") as cached:
            if cached.metadata()["made_from"] == made_from:
                return path, Origin.model_validate_json(cached.metadata()["origin"])
        arrays, origin = _build(name, sources, image)
        files.write(
            path, save(arrays, {"made_from": made_from, "origin": origin.model_dump_json()})
        )
        return path, origin


def _fetch(name: str, folder: Path) -> list[Path]:
    paths = []
    for file in FILES.get(name, []):
        if not (path := file.find(folder)):
            from addalib.data.download import download  # slow to import, and seldom needed

            path = download(file, folder)
        paths.append(path)
    return paths


def _build(
    name: str, sources: list[Path], image: ImageFormat
) -> tuple[dict[str, np.ndarray], Origin]:
    half = len(sources) // 2
    splits = (
        [READERS[name](*part) for part in (sources[:half], sources[half:])]
        if sources
        else builtin.make(name)
    )
    arrays, content = {}, hashlib.sha256()
    for part, (images, labels) in zip(_SPLITS, splits, strict=True):
        arrays[f"{part}_images"] = preprocess(images, image)
        arrays[f"{part}_labels"] = labels.astype(np.int64)
    for array in arrays.values():
        content.update(array.data)
    origin = Origin(
        name=name,
        n_train=len(arrays["train_labels"]),
        n_test=len(arrays["test_labels"]),
        fingerprint=content.hexdigest()[:12],
        built_in=not sources,
        unofficial_files=tuple(
            source.name
            for file, source in zip(FILES.get(name, []), sources, strict=True)
            if _md5(source) not in (file.md5, file.unpacked_md5)
        ),
    )
    return arrays, origin


def _md5(path: Path) -> str:
    return hashlib.md5(path.read_bytes(), usedforsecurity=False).hexdigest()
