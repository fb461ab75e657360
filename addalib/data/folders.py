"""Find the images in a user's folder, and the classes that its subfolders name."""

import os
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from addalib.data.pixels import MOST_IMAGES, SUFFIXES
from addalib.errors import AddalibError
from addalib.files import RUN_CONTENTS, RUN_MARKER

_SYSTEM = (".", "__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN", "System Volume Information")
# Words that name a part of a data set. Of several test parts, the first here is used.
_TRAIN = ("train", "training")
_TEST = ("test", "testing", "val", "valid", "validation", "eval", "evaluation", "dev", "holdout")
_UNLABELLED = ("unlabelled", "unlabeled")


class Part(NamedTuple):
    files: list[Path]
    labels: list[str | None]


class Listing(NamedTuple):
    parts: list[Part]  # for training, and then for testing if there is such a part
    passed_over: int  # files

    @property
    def files(self) -> list[Path]:
        return [file for part in self.parts for file in part.files]


@dataclass
class Tree:
    path: Path
    images: list[Path] = field(default_factory=list)
    folders: list[Tree] = field(default_factory=list)

    def files(self) -> list[Path]:
        return self.images + [file for folder in self.folders for file in folder.files()]

    def names(self) -> set[str]:
        return {plain_name(folder.path.name) for folder in self.folders}

    def called(self, words: tuple[str, ...]) -> list[Tree]:
        """The subfolders with one of these words in their names, as in `seg_train`."""
        return [
            folder
            for word in words
            for folder in self.folders
            if re.search(f"(?<![a-z]){word}(set)?(?![a-z])", folder.path.name.lower())
        ]


def walk(folder: Path) -> Iterator[tuple[Path, list[Path], int]]:
    """Each folder with its images and its count of other files, in one order on every system."""
    seen: dict[Path, Path] = {}

    def visit(here: Path, above: list[Path]) -> Iterator[tuple[Path, list[Path], int]]:
        real = here.resolve()
        if any(place.is_relative_to(real) for place in above):  # a link that leads back up
            return
        if seen.setdefault(real, here) != here:
            raise AddalibError(f"{seen[real]} and {here} are the same folder. Remove the link.")
        ours = RUN_CONTENTS if (here / RUN_MARKER).exists() else ()
        entries = [
            e for e in os.scandir(here) if not (e.name.startswith(_SYSTEM) or e.name in ours)
        ]
        entries.sort(key=lambda entry: plain_name(entry.name))
        for entry in entries:
            if not (entry.is_dir() or entry.is_file()):
                raise AddalibError(f"{entry.path} is a link to nothing. Mend it or remove it.")
        names = [entry.name for entry in entries if entry.is_file()]
        images = [here / name for name in names if name.lower().endswith(SUFFIXES)]
        if images or not ours or len(names) < len(entries) or not above:
            yield here, images, len(names) - len(images)
        for entry in entries:
            if entry.is_dir():
                yield from visit(here / entry.name, [*above, real])

    return visit(folder, [])


def list_folder(folder: Path) -> Listing:
    trees, images, others = dict[Path, Tree](), 0, 0
    for path, found, skipped in walk(folder):
        trees[path] = Tree(path, found)
        if path != folder:
            trees[path.parent].folders.append(trees[path])
        images, others = images + len(found), others + skipped
        if images > MOST_IMAGES:
            raise AddalibError(f"{folder} has more than {MOST_IMAGES:,} images, the limit.")
    parts = _parts(trees[folder])
    return Listing(parts, others + images - sum(len(part.files) for part in parts))


def plain_name(name: str) -> str:
    """macOS stores an accent as a character of its own."""
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="replace"))


def _parts(tree: Tree) -> list[Part]:
    """The classes are the first level at which the tree branches, other than into parts."""
    if not tree.files():
        raise AddalibError(f"There are no images in {tree.path}.")
    apart = tree.called(_UNLABELLED)
    rest = Tree(tree.path, tree.images, [f for f in tree.folders if f not in apart])
    first, *test = _labelled_parts(rest) if rest.files() else [Part([], [])]
    extra = [file for folder in apart for file in folder.files()]
    return [Part(first.files + extra, first.labels + [None] * len(extra)), *test]


def _labelled_parts(tree: Tree) -> list[Part]:
    filled = [folder for folder in tree.folders if folder.files()]
    if not filled:
        return [Part(tree.images, [None] * len(tree.images))]
    if tree.images:
        raise AddalibError(
            f"{tree.images[0]} lies beside folders of images, so it has no class. Put every image "
            "in its class's folder, or all of them in one folder if they have no labels."
        )
    # A wrapper, such as amazon/images/, may have a folder of notes beside it.
    if len(tree.folders) == 1 or (len(filled) == 1 and filled[0].folders):
        return _parts(filled[0])
    trains, tests = tree.called(_TRAIN), tree.called(_TEST)
    if len(trains) == 1 and tests and trains[0] not in tests:
        nothing_else = all(folder in trains + tests for folder in filled)
        if nothing_else or trains[0].names() & tests[0].names():
            return [_parts(trains[0])[0], _parts(tests[0])[0]]
    _check_classes(tree)
    labels = [plain_name(folder.path.name) for folder in tree.folders for _ in folder.files()]
    return [Part(tree.files(), [*labels])]


def _check_classes(tree: Tree) -> None:
    """Refuses folders that might as well be parts or sources, with the classes a level down."""
    for folder in tree.folders:
        if not folder.files():
            raise AddalibError(f"The class folder {folder.path} has no images. Fill or remove it.")
    nested = [folder for folder in tree.folders if len(folder.folders) > 1]
    alike = [a for a, b in combinations(nested, 2) if len(a.names() & b.names()) > 1]
    parts = [f for f in tree.called(_TRAIN + _TEST) if f in nested and nested != tree.folders]
    for folder in alike + parts:
        outer, inner = (", ".join(sorted(each.names())[:5]) for each in (tree, folder))
        raise AddalibError(
            f"The classes in {tree.path} could be its folders ({outer}) or the ones within "
            f"({inner}). Give the folder that holds the classes, call the parts train and test, "
            "or list the images in a CSV file with the columns file and label."
        )
