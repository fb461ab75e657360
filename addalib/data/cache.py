"""Load a domain: download what is missing, preprocess once, and keep the arrays."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import numpy as np
from filelock import FileLock
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save_file

from addalib import files
from addalib.data import builtin
from addalib.data.catalogue import DOMAINS, FILES, Origin, locate, name_of
from addalib.data.domain import Domain, Split
from addalib.data.folders import Listing
from addalib.data.own import listing, originals, read_domain
from addalib.data.pixels import enlarged, preprocess
from addalib.data.readers import READERS
from addalib.data.thumbnails import Thumbnails, with_originals
from addalib.data.usps import VERSIONS
from addalib.settings import ImageFormat

_SPLITS = ("train", "test")


def data_folder(data: str | Path | None = None) -> Path:
    chosen = data or os.environ.get("ADDALIB_DATA") or files.cache_folder() / "data"
    return Path(chosen).expanduser().resolve()


def is_present(name: str, data: str | Path | None = None) -> bool:
    """Whether one of the paper's domains would load without a download."""
    return all(file.find(data_folder(data)) for file in FILES[name])


def load_domain(
    name: str | Path, data: str | Path | None = None, image: ImageFormat = ImageFormat()
) -> Domain:
    """A folder, a CSV or .npz file, or a name. The paper's domains are in the folder `data`."""
    place = _place(name)
    found = None if place in DOMAINS else listing(Path(place))
    path, origin = _prepare(place, found, data, image)
    arrays, splits = load_file(path), []
    whole = originals(Path(place), found and found.files, image) if origin.own else None
    for part in _SPLITS[: 1 + origin.divided]:
        images = arrays[f"{part}_images"]
        images = Thumbnails.of(images, whole, arrays[f"{part}_rows"]) if whole else images
        splits.append(Split(images, arrays[f"{part}_labels"], origin.classes))
    return Domain(splits[0], splits[-1], origin)


def prepare(name: str | Path, data: str | Path | None, image: ImageFormat) -> tuple[Path, Origin]:
    """Make sure that the domain is in the cache. When it is, this reads only a header."""
    place = _place(name)
    return _prepare(place, None if place in DOMAINS else listing(Path(place)), data, image)


def _place(name: str | Path) -> str:
    return locate(str(name.absolute()) if isinstance(name, Path) else name, Path())


def _prepare(
    place: str, found: Listing | None, data: str | Path | None, image: ImageFormat
) -> tuple[Path, Origin]:
    name, folder = name_of(place), files.cache_folder() / "arrays"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / f"{name}.lock"):  # notebooks started together do the work once
        known = place in DOMAINS
        sources = _fetch(name, data) if known else found.files if found else [Path(place)]
        made_from = files.digest(
            [*map(files.state, sources)],
            found and (found.passed_over, [part.labels for part in found.parts]),
            files.digest_files(Path(__file__).parent.glob("*.py")),
        )
        key = files.digest([*map(str, sources)] if known else place, image.changes())
        path = folder / f"{name}-{key}.safetensors"
        with suppress(FileNotFoundError, SafetensorError), safe_open(path, "numpy") as cached:
            if cached.metadata()["made_from"] == made_from:
                return path, Origin.model_validate_json(cached.metadata()["origin"])
        if known:
            domain = _build(name, sources, image)
        else:
            domain = read_domain(name, Path(place), found, image)
        arrays: dict[str, np.ndarray] = {}
        for part in _SPLITS[: 1 + domain.origin.divided]:
            split = getattr(domain, part)
            kinds = {"images": split.images, "labels": split.labels}
            kinds["rows"] = with_originals(split.images).rows
            arrays |= {f"{part}_{kind}": np.ascontiguousarray(kinds[kind]) for kind in kinds}
        about = {"made_from": made_from, "origin": domain.origin.model_dump_json()}
        with files.replacing(path) as partial:
            save_file(arrays, partial, about)
        return path, domain.origin


def _fetch(name: str, data: str | Path | None) -> list[Path]:
    paths, folder = [], data_folder(data)
    for file in FILES.get(name.partition("_")[0], []):
        if not (path := file.find(folder)):
            from addalib.data.download import download  # slow to import, and seldom needed

            path = download(file, folder)
        paths.append(path)
    return paths


def _build(name: str, sources: list[Path], image: ImageFormat) -> Domain:
    half, (data_set, _, variant) = len(sources) // 2, name.partition("_")
    version, enlargement = ({"version": variant}, "") if variant in VERSIONS else ({}, variant)
    parts = (
        [READERS[data_set](*part, **version) for part in (sources[:half], sources[half:])]
        if sources
        else builtin.make(name)
    )
    if enlargement:
        parts = [(enlarged(x, image.size, enlargement), labels) for x, labels in parts]
    train, test = (Split(preprocess(x, image), labels.astype(np.int64)) for x, labels in parts)
    unofficial = tuple(
        source.name
        for file, source in zip(FILES.get(data_set, []), sources, strict=True)
        if _md5(source) not in (file.md5, file.unpacked_md5)
    )
    return Domain.of(name, train, test, built_in=not sources, unofficial_files=unofficial)


def _md5(path: Path) -> str:
    return hashlib.md5(path.read_bytes(), usedforsecurity=False).hexdigest()
