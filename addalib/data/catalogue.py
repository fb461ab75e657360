"""What the domains are called, and which files the downloaded ones consist of."""

import re
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from addalib.data.usps import SHARP_FINGERPRINT
from addalib.errors import AddalibError
from addalib.files import digest, project_folder

NAMES = ("mnist", "usps", "svhn", "handwritten", "printed", "street")
# USPS in one version, or enlarged in another way, which a recipe can take in its place.
DOMAINS = (*NAMES, "usps_sharp", "usps_blurred", "usps_nearest", "usps_bicubic", "usps_padded")
DIGITS = tuple("0123456789")
TITLES = {"mnist": "MNIST", "usps": "USPS", "svhn": "SVHN"}
MOST_HELD_OUT = 5000


def title(name: str) -> str:
    return TITLES.get(name, name)


def locate(domain: str, folder: Path) -> str:
    """A built-in name, or else an absolute path. `./mnist` is the way to a folder of that name."""
    if domain.lower() in DOMAINS:
        return domain.lower()
    for base in (folder, project_folder()) if domain else ():
        if (path := base / Path(domain).expanduser()).exists():
            return str(path.resolve())
    raise AddalibError(f"The domain {domain} is not a folder, a file or one of {', '.join(NAMES)}.")


def name_of(place: str) -> str:
    """A user's folder never takes a built-in name, which would set it beside the paper's values."""
    name = re.sub("[^a-z0-9]+", "_", Path(place).stem.lower()).strip("_")[:36] or "images"
    return f"own_{name}" if name in DOMAINS and place not in DOMAINS else name


def shift_title(source: str, target: str) -> str:
    return f"{title(source)} → {title(target)}"


class Origin(BaseModel, frozen=True):
    """Which data a result rests on."""

    name: str
    n_train: int
    n_test: int
    fingerprint: str  # of the preprocessed images and their labels
    classes: tuple[str, ...] = DIGITS
    labelled: tuple[bool, bool] = (True, True)  # the training split and the test split
    own: bool = False
    built_in: bool = False
    unofficial_files: tuple[str, ...] = ()  # they parse, but lack the official checksum
    held_out: bool = False  # the test images were taken from the training split
    divided: bool = True  # false if the same images serve as both splits
    n_labelled: int = 0
    copies: int = 0  # images that are identical to an earlier one
    passed_over: int = 0  # files
    pixels: str = ""  # a fingerprint of the images alone, in any order
    files: str = ""  # and one of their files' names and sizes

    @property
    def title(self) -> str:
        return title(self.name)

    @property
    def is_sharp_usps(self) -> bool:
        return self.fingerprint == SHARP_FINGERPRINT

    @property
    def place(self) -> str:
        """The built-in domain that has these images, whichever files of USPS a reader has."""
        return "usps_sharp" if self.is_sharp_usps else self.name

    @property
    def n_images(self) -> int:
        return self.n_train + self.n_test * self.divided

    def describe(self) -> str:
        names = ", ".join(self.classes[:12]) + ", ..." * (len(self.classes) > 12)
        labels = "none" if not self.classes else f"{self.n_labelled:,}"
        labels = "all" if self.n_labelled == self.n_images else labels
        return (
            f"{self.title}: {self.n_images:,} images, {labels} with a label"
            + f"; classes: {len(self.classes)} ({names})" * bool(self.classes)
            + f"; exact copies: {self.copies:,}" * bool(self.own and self.copies)
            + f"; files passed over: {self.passed_over:,}" * self.own
        )

    def holding_out(self) -> Origin:
        count = min(MOST_HELD_OUT, self.n_train // 5)
        sizes = {"n_train": self.n_train - count, "n_test": count, "held_out": True}
        copies = [self.copies] if self.own and self.copies else []  # they leave the training part
        fingerprint = digest(self.fingerprint, count, *copies)
        return self.model_copy(update=sizes | {"fingerprint": fingerprint})

    @property
    def standing(self) -> str:
        if self.unofficial_files:
            return f"not the official checksum: {', '.join(self.unofficial_files)}"
        return "your own" if self.own else "built in" if self.built_in else "official files"


def check_pair(source: Origin, target: Origin) -> None:
    if not source.labelled[0]:
        raise AddalibError(
            f"The domain {source.name} has no labels, so it cannot be a source. "
            "A source needs at least two classes, with a folder for each."
        )
    if len(source.classes) < 2 or not source.divided:
        raise AddalibError(
            f"The source {source.name} needs at least two classes that have two different images."
        )
    if not set(target.classes) <= set(source.classes):
        only = [
            f"only {one.name} has {', '.join(map(repr, names[:10]))}"
            for one, other in ((source, target), (target, source))
            if (names := [name for name in one.classes if name not in other.classes])
        ]
        raise AddalibError(
            f"The classes do not match: {'; '.join(only)}. Rename them, or put the target's images "
            "in one folder to use them without labels."
        )


@dataclass(frozen=True)
class DataFile:
    path: str  # below the data folder, in torchvision's layout
    host: str
    md5: str
    unpacked_md5: str | None = None  # torchvision also keeps MNIST without the .gz

    @property
    def url(self) -> str:
        return self.host + Path(self.path).name

    def find(self, folder: Path) -> Path | None:
        packed = folder / self.path
        forms = [packed.with_suffix(""), packed] if self.unpacked_md5 else [packed]
        return next((path for path in forms if path.is_file()), None)


_MNIST = "https://ossci-datasets.s3.amazonaws.com/mnist/"
_USPS = "https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/multiclass/"
_SVHN = "http://ufldl.stanford.edu/housenumbers/"
_MNIST_MD5 = {
    "train-images-idx3": ("f68b3c2dcbeaaa9fbdd348bbdeb94873", "6bbc9ace898e44ae57da46a324031adb"),
    "train-labels-idx1": ("d53e105ee54ea40749a09fcbcd1e9432", "a25bea736e30d166cdddb491f175f624"),
    "t10k-images-idx3": ("9fb629c4189551a2d022fa330f9573f3", "2646ac647ad5339dbf082846283269ea"),
    "t10k-labels-idx1": ("ec29112dd5afa0611ce80d1b7f02629c", "27ae3e4e09519cfbb04c329615203637"),
}

# Training files first, then test files.
FILES = {
    "mnist": [DataFile(f"MNIST/raw/{n}-ubyte.gz", _MNIST, *md5) for n, md5 in _MNIST_MD5.items()],
    "usps": [
        DataFile("usps.bz2", _USPS, "ec16c51db3855ca6c91edd34d0e9b197"),
        DataFile("usps.t.bz2", _USPS, "8ea070ee2aca1ac39742fdd1ef5ed118"),
    ],
    "svhn": [
        DataFile("train_32x32.mat", _SVHN, "e26dedcc434d2e4c54c9b2d4a06d8373"),
        DataFile("test_32x32.mat", _SVHN, "eb5a983be6a315427106f1b164d9cef3"),
    ],
}
