"""Find the images in a user's folder, and the classes that its subfolders name."""

import os
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from addalib.errors import AddalibError
from addalib.runfolder import MARKER

# The last two cannot be read. They are listed so that they are named, not skipped in silence.
_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp"),
    *(".pbm", ".pgm", ".ppm", ".heic", ".avif"),
)
_SYSTEM = (".", "__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN", "System Volume Information")


class Part(NamedTuple):
    files: list[Path]
    labels: list[str] | None  # a class name for each file


def image_files(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """All below a folder, in the same order on every system."""
    files, folders = _children(folder)
    yield from files
    for child in folders:
        if child.resolve() not in (chain := (*above, folder.resolve())):  # a link may lead back
            yield from image_files(child, chain)


def parts(folder: Path) -> list[Part]:
    """The training part, and the test part if the folder has one."""
    named = {child.name.lower(): child for child in _children(folder)[1]}
    tests = [named[name] for name in ("test", "val", "valid", "validation") if name in named]
    # A lone train/ among other folders is a class, as beside car/ and bus/.
    if "train" in named and (tests or len(named) == 1):
        return [_part(part) for part in (named["train"], *tests[:1])]
    return [_part(folder)]


def plain_name(name: str) -> str:
    """macOS stores an accent as a character of its own."""
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="replace"))


def _part(folder: Path) -> Part:
    loose, folders = _children(folder)
    classes = {child: list(image_files(child)) for child in folders}
    if not any(classes.values()):
        if not loose:
            raise AddalibError(f"There are no images in {folder}.")
        return Part(loose, None)
    if loose:
        raise AddalibError(
            f"{loose[0]} lies beside folders of images, so it has no class. Put every image in its "
            "class's folder, or all of them in one folder if they have no labels."
        )
    for child in (child for child, files in classes.items() if not files):
        raise AddalibError(f"The class folder {child} has no images. Fill it or remove it.")
    labels = [plain_name(child.name) for child, files in classes.items() for _ in files]
    files = [file for files in classes.values() for file in files]
    return Part(files, labels if len(classes) > 1 else None)


def _children(folder: Path) -> tuple[list[Path], list[Path]]:
    """Image files and folders, without hidden ones and our own output."""
    entries = [entry for entry in os.scandir(folder) if not entry.name.startswith(_SYSTEM)]
    entries.sort(key=lambda entry: plain_name(entry.name))
    files = [e.name for e in entries if e.name.lower().endswith(_SUFFIXES) and not e.is_dir()]
    folders = [folder / entry.name for entry in entries if entry.is_dir()]
    return [folder / name for name in files], [f for f in folders if not (f / MARKER).exists()]
