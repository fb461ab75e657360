"""Files and arrays as people really have them."""

import struct

import numpy as np
import pytest
import torch
import torchvision
from PIL import Image, ImageOps
from shapes import shape, write_shapes

from addalib import AddalibError, ImageFormat, as_domain, load_domain
from addalib.data.pixels import as_images, read_image

GREY = ImageFormat()
CLEAN = ImageOps.invert(shape(3, np.random.default_rng(0)))  # black on white


WIDE = np.asarray(CLEAN).astype(np.uint16)


def ink(colour, opacity=1):
    image = Image.new("RGBA", CLEAN.size, colour)
    image.putalpha(ImageOps.invert(CLEAN).point(lambda value: round(value * opacity)))
    return image


def turned_by_a_camera():
    exif = Image.Exif()
    exif[0x0112] = 6
    return CLEAN.transpose(Image.Transpose.ROTATE_90), {"exif": exif, "quality": 95}


SAVED = {
    **{f"a.{kind}": (CLEAN, {}) for kind in ("PNG", "bmp", "gif", "Tiff", "pgm", "pnm")},
    "a.avif": (CLEAN, {"quality": 95}),
    "a.JPG": (CLEAN, {"quality": 95}),
    "a.webp": (CLEAN, {"lossless": True}),
    "png-inside.jpg": (CLEAN, {"format": "PNG"}),
    "colour.png": (CLEAN.convert("RGB"), {}),
    "palette.png": (CLEAN.convert("RGB").quantize(), {}),
    "one-bit.png": (CLEAN.convert("1"), {}),
    "cmyk.jpeg": (CLEAN.convert("CMYK"), {"quality": 95}),
    "16-bit.png": (Image.fromarray(np.asarray(CLEAN) * np.uint16(257)), {}),
    "16-bit.tif": (Image.fromarray(np.asarray(CLEAN) * np.uint16(257)), {}),
    "float.tif": (Image.fromarray(np.asarray(CLEAN) / np.float32(255)), {}),
    "8-in-16.png": (Image.fromarray(WIDE), {}),
    "12-in-16.tif": (Image.fromarray(WIDE * 16), {}),
    "400-to-527.png": (Image.fromarray(400 + WIDE // 2), {}),
    "mask.png": (Image.fromarray(np.uint8(WIDE > 127)), {}),
    "faint.png": (ink("black", 0.45), {}),
    "transparent.png": (ink("black"), {}),
    "transparent.gif": (ink("black"), {}),
    "camera.jpg": turned_by_a_camera(),
    "camera.tif": (turned_by_a_camera()[0], {"exif": turned_by_a_camera()[1]["exif"]}),
    "large.jpg": (CLEAN.resize((1280, 1280), Image.Resampling.NEAREST), {}),
    "narrow.png": (CLEAN.crop((2, 0, 62, 64)), {}),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(name, tmp_path):
    CLEAN.save(tmp_path / "clean.png")
    image, options = SAVED[name]
    image.save(tmp_path / name, **options)
    clean, found = (read_image(tmp_path / n, GREY).astype(int) for n in ("clean.png", name))
    assert np.abs(clean - found).mean() < (4 if name == "narrow.png" else 1)


def tiff(path, values, photometric):
    """16 bits a sample, in layouts that Pillow cannot write."""
    height, width, samples = np.atleast_3d(values).shape
    tags = {256: width, 257: height, 258: 16, 259: 1, 262: photometric, 273: 122, 277: samples}
    tags |= {278: height, 279: 2 * values.size}
    entries = b"".join(struct.pack("<HHII", tag, 3, 1, value) for tag, value in tags.items())
    header = b"II*\0" + struct.pack("<IH", 8, len(tags)) + entries + bytes(4)
    path.write_bytes(header + values.astype("<u2").tobytes())
    return path


@pytest.mark.parametrize(
    ("values", "photometric"), [(65535 - 257 * WIDE, 0), (np.dstack([WIDE] * 3), 2)]
)
def test_white_is_zero_and_16_bit_colour_read_like_8_bits(values, photometric, tmp_path):
    found = read_image(tiff(tmp_path / "a.tif", values, photometric), GREY)
    assert np.array_equal(found, as_images([CLEAN], GREY)[0])


def test_a_rotated_jpeg_whose_resolution_is_text(tmp_path):
    entries = struct.pack("<HHII", 0x112, 3, 1, 6) + struct.pack("<HHI4s", 0x11A, 2, 3, b"72")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + entries + bytes(4)
    turned_by_a_camera()[0].save(tmp_path / "a.jpg", exif=exif, quality=95)
    found = read_image(tmp_path / "a.jpg", GREY).astype(int)
    assert np.abs(found - as_images([CLEAN], GREY)[0]).mean() < 1


def test_a_list_may_hold_images_of_different_sizes():
    sizes = [np.asarray(CLEAN.resize((side, side), Image.Resampling.NEAREST)) for side in (64, 192)]
    small, large = as_images(sizes, GREY).astype(int)
    assert np.abs(small - large).mean() < 1


def test_white_ink_on_a_transparent_ground_stays_visible(tmp_path):
    ink("white").save(tmp_path / "white.png")
    expected = as_images(np.asarray(ImageOps.invert(CLEAN))[None], GREY)[0]
    assert np.array_equal(read_image(tmp_path / "white.png", GREY), expected)


BYTES = np.random.default_rng(0).integers(0, 256, (12, 28, 28), np.uint8)


@pytest.mark.parametrize(
    "array",
    [
        *(BYTES / 255, BYTES.astype(float), BYTES.astype(int), BYTES * np.uint16(257)),
        *(BYTES[:, None], BYTES[..., None], np.stack([BYTES] * 3, 1), np.stack([BYTES] * 3, 3)),
        *(torch.tensor(BYTES[:, None] / 255, requires_grad=True), np.asfortranarray(BYTES)),
    ],
)
def test_arrays_on_any_scale_and_layout_give_the_same_domain(array):
    labels = np.arange(12) % 2
    assert as_domain(array, torch.tensor(labels)).origin == as_domain(BYTES, labels * 1.0).origin


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"images": np.where(BYTES == 7, np.nan, BYTES)}, "NaN or infinite pixels, the first at"),
        ({"images": BYTES / 127.5 - 1}, "undo any normalisation"),
        ({"images": BYTES.reshape(12, -1)}, r"shape \(12, 784\)"),
        ({"images": BYTES, "labels": np.arange(5)}, "12 images, but labels of shape"),
        ({"images": BYTES[:3]}, "at least 10 images"),
        ({"images": (BYTES / 255 - 0.1307) / 0.3081}, "undo any normalisation"),
        ({"images": BYTES, "labels": [-1, 1] * 6}, "may be a class here"),
        ({"a": BYTES, "b": BYTES}, "has the arrays a, b"),
        ({"images": np.array([print], object)}, "not an .npz file of plain arrays"),
    ],
)
def test_a_bad_npz_is_named_with_its_fault(arrays, message, tmp_path):
    np.savez(tmp_path / "mine.npz", **arrays)
    with pytest.raises(AddalibError, match=rf"mine\.npz.*{message}"):
        load_domain(tmp_path / "mine.npz")


@pytest.mark.parametrize("blank", [-1, None, np.nan])
def test_a_blank_label_is_no_class(blank):
    domain = as_domain(BYTES, [0, 1, blank] * 4)
    assert (domain.train.classes, domain.origin.n_labelled) == (("0", "1"), 8)
    assert not as_domain(BYTES, [blank] * 12).train.labelled


def test_a_torch_dataset_is_a_domain(tmp_path):
    tensors = torch.tensor(BYTES[:, None] / 255), torch.arange(12) % 2
    dataset = torch.utils.data.TensorDataset(*tensors)
    assert as_domain(dataset).origin == as_domain(*tensors).origin
    write_shapes(tmp_path, 4, seed=0)
    folder = as_domain(torchvision.datasets.ImageFolder(tmp_path))
    assert folder.origin.fingerprint == load_domain(tmp_path).origin.fingerprint


def test_an_npz_keeps_its_test_part_and_orders_numbered_classes(tmp_path):
    labels = np.array([10, 2, 1] * 4)
    np.savez(tmp_path / "k.npz", x_train=BYTES, y_train=labels, x_test=BYTES[:2], y_test=[2, 10])
    test = load_domain(tmp_path / "k.npz").test
    assert (test.classes, test.labels.tolist()) == (("1", "2", "10"), [1, 2])
