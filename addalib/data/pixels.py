"""The one way in which pictures and arrays become the bytes that a network sees."""

import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from addalib.data.thumbnails import Originals, Thumbnails
from addalib.errors import AddalibError
from addalib.settings import ImageFormat

MOST_PIXELS = 80_000_000  # of one image
MOST_IMAGES, MOST_BYTES = 1_000_000, 4_000_000_000  # of a domain, once preprocessed
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "AVIF")
# The last two cannot be read. They are listed so that they are named, not skipped in silence.
SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp"),
    *(".pbm", ".pgm", ".ppm", ".pnm", ".avif", ".heic", ".heif"),
)
_ORIENTATION, _PHOTOMETRIC, _WHITE_IS_ZERO = 0x0112, 0x0106, 0
_UPRIGHT = {2: 0, 3: 3, 4: 1, 5: 5, 6: 4, 7: 6, 8: 2}  # EXIF's orientations as Pillow's transposes


def read_image(path: Path, image: ImageFormat) -> np.ndarray:
    return _prepared(open_picture(path, 16 * image.size), image)


def open_picture(path: Path, least_side: int) -> Image.Image:
    """Upright, opaque and in 8 bits. A large JPEG decodes faster by stopping at `least_side`."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as file:
            if file.width * file.height > MOST_PIXELS:
                raise Image.DecompressionBombError
            file.draft(None, (least_side, least_side))
            low_bytes = _low_bytes(path, file)
            file.load()
            exif = file.getexif()
            picture: Image.Image = file
            if low_bytes is not None:
                picture = _from_values(np.asarray(file) * np.uint16(256) + low_bytes, str(path))
            picture = _plain(picture, str(path))
            if file.mode.startswith(("I", "F")) and exif.get(_PHOTOMETRIC) == _WHITE_IS_ZERO:
                picture = picture.point(lambda shade: 255 - shade)  # Pillow does it only in 8 bits
            turn = _UPRIGHT.get(exif.get(_ORIENTATION, 1))
            return picture if turn is None else picture.transpose(Image.Transpose(turn))
    except AddalibError:
        raise
    except Image.DecompressionBombError:
        raise AddalibError(f"{path} has more than {MOST_PIXELS:,} pixels. Scale it down.") from None
    except Exception as error:  # on a damaged file, Pillow's decoders raise errors of every kind
        raise AddalibError(
            f"{path} cannot be read as an image ({error}). Save it again as PNG, or remove it."
        ) from error


def whole_picture(original: Any) -> Image.Image:
    """In colour, and large enough for any backbone."""
    if isinstance(original, Path):
        return open_picture(original, 520).convert("RGB")
    if not isinstance(original, Image.Image):
        values = _bytes(
            _channels_last(_numbers(original, "An image")[None], "An image"), "An image"
        )
        original = Image.fromarray(values[0, ..., 0] if values.shape[3] == 1 else values[0])
    return _plain(original, "An image").convert("RGB")


def as_images(images: Any, image: ImageFormat, name: str = "The array") -> np.ndarray:
    """An array or a tensor; or a list or a torch Dataset of arrays, tensors or Pillow images."""
    if is_sequence(images):
        check_count(len(images), image, name)
        pictures = Pictures(images)
        scaled = np.stack([one_image(pictures[row], image, name) for row in range(len(images))])
        return Thumbnails.of(scaled, Originals(lambda: pictures))
    found = _channels_last(_numbers(images, name), name)
    check_count(len(found), image, name)
    whole = _bytes(found, name)
    if isinstance(images, Thumbnails) and images.originals:
        return Thumbnails.of(preprocess(whole, image), images.originals, images.rows)
    return Thumbnails.of(preprocess(whole, image), Originals(lambda: whole))


class Pictures:
    """The images of a list or a Dataset, whose items may be (image, label)."""

    def __init__(self, items: Any) -> None:
        self.items = items

    def __getitem__(self, row: int) -> Any:
        return item[0] if isinstance(item := self.items[row], tuple) else item


def is_sequence(images: Any) -> bool:
    """A list of images, or a torch Dataset. Asks by name, as torch is slow to import."""
    kinds = {kind.__name__ for kind in type(images).__mro__}
    return bool(kinds & {"list", "tuple", "Dataset"} and hasattr(images, "__len__") and len(images))


def one_image(item: Any, image: ImageFormat, name: str) -> np.ndarray:
    if isinstance(item, Image.Image):
        return _prepared(_plain(item, name), image)
    return as_images(_numbers(item, name)[None], image, name)[0]


def preprocess(images: np.ndarray, image: ImageFormat) -> np.ndarray:
    """Bytes as (image, row, column), with or without channels after them."""
    images = images[..., None] if images.ndim == 3 else images
    if images.shape[1:] == image.shape:
        return images
    result = np.empty((len(images), *image.shape), np.uint8)
    for index, pixels in enumerate(images[..., 0] if images.shape[3] == 1 else images):
        result[index] = _prepared(_opaque(Image.fromarray(pixels)), image)
    return result


def enlarged(images: np.ndarray, size: int, how: str) -> np.ndarray:
    """Grey images, `padded` with black or resized with one of Pillow's filters."""
    if how == "padded":
        spare = size - images.shape[1]
        return np.pad(images, [(0, 0), *[(spare // 2, spare - spare // 2)] * 2])
    kind = Image.Resampling[how.upper()]
    return np.array([Image.fromarray(image).resize((size, size), kind) for image in images])


def check_count(count: int, image: ImageFormat, name: object) -> None:
    if count > (most := min(MOST_IMAGES, MOST_BYTES // int(np.prod(image.shape)))):
        raise AddalibError(f"{name} has more than {most:,} images, the limit at this image size.")


def _prepared(picture: Image.Image, image: ImageFormat) -> np.ndarray:
    """Pillow's bilinear resize and then its conversion to grey, as the paper's code does."""
    width, height = (max(1, round(image.size * side / max(picture.size))) for side in picture.size)
    resized = picture.resize((width, height), Image.Resampling.BILINEAR)
    pixels = np.asarray(resized.convert("RGB" if image.colour else "L")).reshape(height, width, -1)
    if width == height:
        return pixels
    # Stretching would turn a 1 into a block, so the border's shade fills the square.
    border = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    square = np.full(image.shape, np.median(border, 0), np.uint8)
    top, left = (image.size - height) // 2, (image.size - width) // 2
    square[top : top + height, left : left + width] = pixels
    return square


def _plain(picture: Image.Image, name: str) -> Image.Image:
    """In the mode L or RGB."""
    if picture.mode.startswith(("I", "F")):  # Pillow would clip these at 255
        return _from_values(np.asarray(picture), name)
    picture = _opaque(picture)
    is_mask = np.max(picture.getextrema()) == 1
    return picture.point(lambda shade: 255 * shade) if is_mask else picture


def _from_values(values: np.ndarray, name: str) -> Image.Image:
    if values.ndim == 3 and values.shape[2] == 4:  # opacity has a scale of its own
        return Image.fromarray(np.dstack([_bytes(part, name) for part in np.dsplit(values, [3])]))
    return Image.fromarray(_bytes(values, name))


def _low_bytes(path: Path, file: Any) -> np.ndarray | None:
    """Of 16-bit colour, Pillow keeps the high bytes. Told the other byte order, it gives these."""
    layout = file.tile[0].args if file.tile else ""
    raw = layout[0] if isinstance(layout, tuple) else layout
    if not (found := re.fullmatch(r"(RGBA?;16)([BLN])", str(raw))):
        return None
    other = found[1] + ("L" if found[2] == "B" else "B")
    with Image.open(path, formats=_FORMATS) as again:
        again.tile = [
            tile._replace(args=(other, *layout[1:]) if isinstance(layout, tuple) else other)
            for tile in again.tile
        ]
        return np.asarray(again)


def _opaque(picture: Image.Image) -> Image.Image:
    """On white, as viewers show it; on black if all that is drawn is light and would vanish."""
    if not picture.has_transparency_data:
        return picture if picture.mode in ("L", "RGB") else picture.convert("RGB")
    picture = picture.convert("RGBA")
    opacity = picture.getchannel("A")
    most = max(1, int(np.max(opacity.getextrema())))
    opacity = opacity.point(lambda value: round(255 * value / most))  # faint ink is still ink
    shades = picture.convert("L").histogram(opacity.point(lambda value: value > 127))
    backdrop = Image.new("RGB", picture.size, "white" if any(shades[:200]) else "black")
    backdrop.paste(picture, mask=opacity)
    return backdrop


def _numbers(array: Any, name: str) -> np.ndarray:
    if hasattr(array, "detach"):  # a tensor, which may be on a GPU or in bfloat16
        array = (array.float() if array.is_floating_point() else array).detach().cpu().numpy()
    found = np.asarray(array) if isinstance(array, np.ndarray | list | tuple) else None
    if found is None or found.dtype.kind not in "buif":
        raise AddalibError(
            f"{name} should hold pixels, such as domain.train.images, not {type(array).__name__}."
        )
    return found


def _channels_last(array: np.ndarray, name: str) -> np.ndarray:
    channels = (1, 3, 4)
    shape = array.shape
    if array.ndim == 3:
        array = array[None] if array.shape[-1] in channels else array[..., None]
    if array.ndim == 4 and array.shape[-1] not in channels:
        array = array.transpose(0, 2, 3, 1)
    if array.ndim != 4 or array.shape[-1] not in channels or not array.size:
        raise AddalibError(
            f"{name} has the shape {shape}, not (images, rows, columns), with or without 1, 3 or "
            "4 channels before or after the rows and columns."
        )
    return array


def _bytes(values: np.ndarray, name: str) -> np.ndarray:
    """White is the first of 1, 8, 12 and 16 bits that holds the values.

    Where that would leave a faint picture and lose shades, the values' own range is used instead.
    """
    low, high = float(values.min()), float(values.max())
    if not np.isfinite(low + high):
        place = [*map(int, np.argwhere(~np.isfinite(values))[0])]
        raise AddalibError(f"{name} has NaN or infinite pixels, the first at {place}.")
    overshoot = 1.5 if values.dtype.kind == "f" else 1  # of resampling
    white: float = next((top for top in (1, 255, 4095, 65535) if high <= overshoot * top), high)
    faint = 0 < high - low <= white / 4
    if low < 0 and (faint or -low > min(0.25 * white, 0.5 * high)):
        raise AddalibError(
            f"{name} has pixels from {low:g} to {high:g}. They should run from 0 to 1, 255 or "
            "65535: undo any normalisation."
        )
    shades = values[:1000].astype(np.float32) * (255 / white) if faint else np.zeros(1)
    stretched = faint and (high < white / 8 or np.abs(shades - shades.round()).max() > 0.01)
    black, white = (low, high) if stretched else (0, white)
    if values.dtype == np.uint8 and (black, white) == (0, 255):
        return values
    result = np.empty(values.shape, np.uint8)
    for start in range(0, len(values), 1000):  # a float copy of it all could be too large
        part = (values[start : start + 1000].astype(np.float32) - black) * (255 / (white - black))
        result[start : start + 1000] = part.round().clip(0, 255)
    return result
