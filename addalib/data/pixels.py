"""The one way in which pictures and arrays become the bytes that a network sees."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from addalib.errors import AddalibError
from addalib.settings import ImageFormat

MOST_PIXELS = 80_000_000  # of one image
MOST_IMAGES, MOST_BYTES = 1_000_000, 4_000_000_000  # of a domain, once preprocessed
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")


def read_image(path: Path, image: ImageFormat) -> np.ndarray:
    too_large = f"{path} has more than {MOST_PIXELS:,} pixels. Scale it down."
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as file:
            if file.width * file.height > MOST_PIXELS:
                raise AddalibError(too_large)
            file.draft(None, (16 * image.size, 16 * image.size))  # a photo decodes 5x faster
            ImageOps.exif_transpose(file, in_place=True)
            if file.mode.startswith(("I", "F")):  # Pillow would clip these at 255
                top = 65535 if file.mode.startswith("I;16") else None
                return _prepared(Image.fromarray(_bytes(np.asarray(file), str(path), top)), image)
            return _prepared(file, image)
    except Image.DecompressionBombError:
        raise AddalibError(too_large) from None
    except (OSError, ValueError, SyntaxError) as error:
        raise AddalibError(
            f"{path} cannot be read as an image ({error}). Save it again as PNG, or remove it."
        ) from error


def as_images(array: Any, image: ImageFormat, name: str = "The array") -> np.ndarray:
    """An array or tensor in 0-1, 0-255 or 16 bits, with channels first, last or absent."""
    if hasattr(array, "detach"):  # a tensor, which may be on a GPU or in bfloat16
        array = (array.float() if array.is_floating_point() else array).detach().cpu().numpy()
    found = np.asarray(array) if isinstance(array, np.ndarray | list | tuple) else None
    if found is None or found.dtype.kind not in "buif":
        raise AddalibError(
            f"{name} should hold pixels, such as domain.train.images, not {type(array).__name__}."
        )
    images = _channels_last(found, name)
    check_count(len(images), image, name)
    return preprocess(_bytes(images, name), image)


def preprocess(images: np.ndarray, image: ImageFormat) -> np.ndarray:
    """Bytes as (image, row, column), with or without channels after them."""
    images = images[..., None] if images.ndim == 3 else images
    if images.shape[1:] == image.shape:
        return images
    result = np.empty((len(images), *image.shape), np.uint8)
    for index, pixels in enumerate(images[..., 0] if images.shape[3] == 1 else images):
        result[index] = _prepared(Image.fromarray(pixels), image)
    return result


def check_count(count: int, image: ImageFormat, name: object) -> None:
    if count > (most := min(MOST_IMAGES, MOST_BYTES // int(np.prod(image.shape)))):
        raise AddalibError(f"{name} has more than {most:,} images, the limit at this image size.")


def _prepared(picture: Image.Image, image: ImageFormat) -> np.ndarray:
    """Pillow's bilinear resize and then its conversion to grey, as the paper's code does."""
    if picture.has_transparency_data:
        picture = _opaque(picture.convert("RGBA"))
    elif picture.mode not in ("L", "RGB"):
        picture = picture.convert("RGB")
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


def _opaque(picture: Image.Image) -> Image.Image:
    """On white, as viewers show it; on black if all that is drawn is light and would vanish."""
    shades = picture.convert("L").histogram(picture.getchannel("A").point(lambda a: a > 127))
    backdrop = Image.new("RGB", picture.size, "white" if any(shades[:200]) else "black")
    backdrop.paste(picture, mask=picture)
    return backdrop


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


def _bytes(values: np.ndarray, name: str, top: int | None = None) -> np.ndarray:
    """The scale follows from the largest value. Resampling may overshoot it a little."""
    low, high = float(values.min()), float(values.max())
    if not np.isfinite(low + high):
        place = [*map(int, np.argwhere(~np.isfinite(values))[0])]
        raise AddalibError(f"{name} has NaN or infinite pixels, the first at {place}.")
    top = top or next((top for top in (1, 255, 65535) if high < 1.5 * top), 0)
    if not top or low < -0.25 * top or -low > 0.5 * high:
        raise AddalibError(
            f"{name} has pixels from {low:g} to {high:g}. They should run from 0 to 1, 255 or "
            "65535: undo any normalisation."
        )
    if values.dtype == np.uint8 and top == 255:
        return values
    result = np.empty(values.shape, np.uint8)
    for start in range(0, len(values), 1000):  # a float copy of it all could be too large
        part = values[start : start + 1000].astype(np.float32) * (255 / top)
        result[start : start + 1000] = part.round().clip(0, 255)
    return result
