"""The file formats of MNIST, USPS and SVHN. Each reader returns uint8 images and digits."""

import gzip
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from addalib.data.usps import VERSIONS
from addalib.errors import AddalibError

Labelled = tuple[np.ndarray, np.ndarray]


def read_mnist(images_file: Path, labels_file: Path) -> Labelled:
    with _reading(images_file):
        images = _read_idx(images_file, dimensions=3)
    with _reading(labels_file):
        return _checked(images, _read_idx(labels_file, dimensions=1))


def read_usps(file: Path, version: str = "") -> Labelled:
    from sklearn.datasets import load_svmlight_file

    with _reading(file):
        values, labels = load_svmlight_file(file, n_features=256, zero_based=False)
        pixels = values.toarray().reshape(-1, 16, 16)
        if not (np.abs(pixels) <= 1).all():
            raise ValueError("its pixels are not all between -1 and 1")
        pixels = (VERSIONS[version](pixels) if version else pixels).astype(np.float32)
        # Truncated as torchvision does. Labels run from 1 to 10, and 10 is the digit 9.
        return _checked(((pixels + 1) / 2 * 255).astype(np.uint8), labels - 1)


def read_svhn(file: Path) -> Labelled:
    from scipy.io.matlab import MatReadError, loadmat

    with _reading(file, MatReadError):
        arrays = loadmat(file)
        if arrays["X"].dtype != np.uint8 or arrays["X"].shape[:-1] != (32, 32, 3):
            raise ValueError("X does not hold 32x32 colour images")
        labels = arrays["y"].ravel()
        return _checked(arrays["X"].transpose(3, 0, 1, 2), np.where(labels == 10, 0, labels))


READERS: dict[str, Callable[..., Labelled]] = {
    "mnist": read_mnist,
    "usps": read_usps,
    "svhn": read_svhn,
}


def _read_idx(file: Path, dimensions: int) -> np.ndarray:
    content = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
    magic, *shape = np.frombuffer(content, ">u4", count=1 + dimensions)
    if magic != 0x800 + dimensions:
        raise ValueError("it does not start like an IDX file")
    return np.frombuffer(content, np.uint8, offset=4 + 4 * dimensions).reshape(shape)


def _checked(images: np.ndarray, labels: np.ndarray) -> Labelled:
    if not 0 < len(images) == len(labels):
        raise ValueError(f"{len(images)} images have {len(labels)} labels")
    if not np.isin(labels, range(10)).all():
        raise ValueError("some labels are not digits")
    return images, labels.astype(np.int64)


@contextmanager
def _reading(file: Path, *errors: type[Exception]) -> Iterator[None]:
    errors += OSError, ValueError, EOFError, LookupError, TypeError, zlib.error
    try:
        yield
    except PermissionError:
        raise
    except errors as error:
        raise AddalibError(
            f"{file} is damaged or cut short ({error}). Delete it, and it is downloaded again."
        ) from error
