"""Each picture goes through a backbone once. Its features are kept under its content's digest."""

import hashlib
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn.functional import normalize

from addalib import files
from addalib.backbones.weights import Backbone, network
from addalib.data import pixels
from addalib.data.thumbnails import with_originals
from addalib.progress import side_by_side
from addalib.runtime import choose_device, choose_precision, computing
from addalib.settings import Compute

VERSION = 1  # raise it when the same picture and weights would give other features
_BATCH = 16  # pictures in memory for each core
_TABLES = """create table if not exists contents (file text primary key, content blob);
create table if not exists features (content blob primary key, features blob)"""
_network = lru_cache(1)(lambda backbone, weights: network(backbone))


def features_of(backbone: Backbone, images: np.ndarray) -> np.ndarray:
    """From the images' originals. They are laid out as images of one pixel, for the one loop."""
    images = with_originals(images)
    assert images.originals
    known = images.originals.features.setdefault(backbone + backbone.weights, {})
    if rows := sorted({*images.rows.tolist()} - known.keys()):
        found = cached_features(backbone, images.originals.pictures, rows)
        known.update(zip(rows, found, strict=True))
    return np.stack([known[row] for row in images.rows.tolist()])[:, None, None]


def cached_features(backbone: Backbone, pictures: Sequence[Any], rows: Sequence[int]) -> np.ndarray:
    """Each batch is saved as it is done, so that a run that was stopped carries on."""
    path = (
        files.cache_folder()
        / "features"
        / f"{files.digest(backbone, backbone.weights, VERSION)}.db"
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path, timeout=600)) as cache:
        cache.executescript(_TABLES)
        keys = _contents(cache, pictures, rows)
        query = "select features from features where content = ?"
        missing = {k: r for k, r in zip(keys, rows, strict=True) if not _one(cache, query, k)}
        for done in _computed(backbone, pictures, [*missing.items()]) if missing else ():
            with cache:
                cache.executemany("insert or ignore into features values (?, ?)", done)
        found = b"".join(_one(cache, query, key) for key in keys)
    return np.frombuffer(found, np.float16).reshape(len(keys), -1)


def _one(cache: sqlite3.Connection, query: str, key: Any) -> Any:
    return next(cache.execute(query, [key]), [None])[0]


def _contents(cache: sqlite3.Connection, pictures: Sequence[Any], rows: Sequence[int]) -> list[Any]:
    """A file is read for its digest only when it is new, or has changed."""
    keys, new = [], []
    for row in rows:
        if not isinstance(picture := pictures[row], Path):
            whole = pixels.whole_picture(picture)
            keys.append(hashlib.sha256(f"{whole.size}".encode() + whole.tobytes()).digest())
            continue
        file = files.digest(files.state(picture)) + files.digest(str(picture))
        if not (key := _one(cache, "select content from contents where file = ?", file)):
            new.append((file, key := hashlib.sha256(picture.read_bytes()).digest()))
        keys.append(key)
    with cache:
        cache.executemany("insert or ignore into contents values (?, ?)", new)
    return keys


def _computed(
    backbone: Backbone, pictures: Sequence[Any], jobs: list[tuple[bytes, int]]
) -> Iterator[list[tuple[bytes, bytes]]]:
    """A thread for each core decodes a batch and runs it, which beats sharing out each layer."""
    model, transform = _network(backbone, backbone.weights)
    device, mixed = choose_device(Compute()), choose_precision(Compute()) == "bfloat16"
    kind, on_cpu = torch.bfloat16 if mixed else torch.float32, device.type == "cpu"
    for layer in model.to(device, kind).modules():
        if mixed and on_cpu and hasattr(layer, "fused_attn"):  # it is slow in a CPU's bfloat16
            vars(layer)["fused_attn"] = False

    def run(batch: Sequence[tuple[bytes, int]]) -> list[tuple[bytes, bytes]]:
        inputs = torch.stack([transform(pixels.whole_picture(pictures[row])) for _, row in batch])
        with torch.no_grad():
            parts = inputs.to(device, kind).split(2 if on_cpu else _BATCH)  # to fit a CPU's cache
            found = normalize(torch.cat([*map(model, parts)]).float()).half().cpu().numpy()
        return [(key, row.tobytes()) for (key, _), row in zip(batch, found, strict=True)]

    with computing(Compute()):
        yield from side_by_side(run, jobs, _BATCH, "backbone")
