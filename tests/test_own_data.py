"""Files and arrays as people really have them."""

import unicodedata

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps
from shapes import CLASSES, shape, write_shapes

from addalib import AddalibError, ImageFormat, Run, as_domain, load_domain
from addalib.data import pixels
from addalib.data.pixels import as_images, read_image

GREY = ImageFormat()
CLEAN = ImageOps.invert(shape(3, np.random.default_rng(0)))  # black on white


def ink(colour):
    image = Image.new("RGBA", CLEAN.size, colour)
    image.putalpha(ImageOps.invert(CLEAN))
    return image


def turned_by_a_camera():
    exif = Image.Exif()
    exif[0x0112] = 6
    return CLEAN.transpose(Image.Transpose.ROTATE_90), {"exif": exif, "quality": 95}


SAVED = {
    **{f"a.{kind}": (CLEAN, {}) for kind in ("PNG", "bmp", "gif", "Tiff", "pgm")},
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
        ({"images": BYTES, "labels": np.arange(12)}, "only one image of the class 0"),
        ({"a": BYTES, "b": BYTES}, "has the arrays a, b"),
        ({"images": np.array([print], object)}, "not an .npz file of plain arrays"),
    ],
)
def test_a_bad_npz_is_named_with_its_fault(arrays, message, tmp_path):
    np.savez(tmp_path / "mine.npz", **arrays)
    with pytest.raises(AddalibError, match=rf"mine\.npz.*{message}"):
        load_domain(tmp_path / "mine.npz")


def test_an_npz_keeps_its_test_part_and_orders_numbered_classes(tmp_path):
    labels = np.array([10, 2, 1] * 4)
    np.savez(tmp_path / "k.npz", x_train=BYTES, y_train=labels, x_test=BYTES[:2], y_test=[2, 10])
    test = load_domain(tmp_path / "k.npz").test
    assert (test.classes, test.labels.tolist()) == (("1", "2", "10"), [1, 2])


def test_stray_files_and_the_way_accents_are_stored_change_nothing(tmp_path):
    write_shapes(tmp_path, 10, seed=0)
    clean = load_domain(tmp_path)
    assert (set(clean.train.classes), np.bincount(clean.test.labels).tolist()) == (
        {*CLASSES},
        [2] * 3,
    )
    for stray in (
        ".DS_Store",
        "=ring/Thumbs.db",
        "=ring/._scan.png",
        "__MACOSX/a.png",
        ".git/a.png",
    ):
        (tmp_path / stray).parent.mkdir(exist_ok=True)
        (tmp_path / stray).write_text("not an image")
    (tmp_path / "=ring/loop").symlink_to(tmp_path / "=ring")
    (tmp_path / "carré {4}").rename(tmp_path / unicodedata.normalize("NFD", "carré {4}"))
    assert load_domain(tmp_path).origin == clean.origin


def test_train_and_test_folders_are_kept_and_a_changed_file_is_noticed(tmp_path):
    write_shapes(tmp_path / "Train", 4, seed=0)
    write_shapes(tmp_path / "test", 1, seed=1)
    first = load_domain(tmp_path).origin
    assert (first.n_train, first.n_test) == (12, 3)
    CLEAN.save(tmp_path / "test/=ring/scan 0000.png")
    assert load_domain(tmp_path).origin.fingerprint != first.fingerprint


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda f: (f / "=ring/cut.png").write_bytes(b"\x89PNG"), r"cut\.png cannot be read"),
        (lambda f: (f / "=ring/phone.HEIC").write_bytes(b"1234"), r"phone\.HEIC cannot be read"),
        (lambda f: (f / "star").mkdir(), "star has no images"),
        (lambda f: CLEAN.save(f / "loose.png"), r"loose\.png lies beside folders"),
        (lambda f: Image.new("1", (9000, 9000)).save(f / "=ring/huge.png"), r"huge\.png has more"),
    ],
)
def test_a_bad_folder_is_refused_by_the_file(spoil, message, tmp_path):
    write_shapes(tmp_path, 4, seed=0)
    spoil(tmp_path)
    with pytest.raises(AddalibError, match=message):
        load_domain(tmp_path)


def test_too_many_images_are_refused_before_any_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(pixels, "MOST_IMAGES", 11)
    for number in range(12):
        (tmp_path / f"{number}.png").touch()
    with pytest.raises(AddalibError, match="more than 11 images"):
        load_domain(tmp_path)


def test_an_experiment_takes_paths_and_matches_classes_by_name(tmp_path):
    for name in ("drawn", "MNIST"):
        write_shapes(tmp_path / name, 4, seed=0)
    write_shapes(tmp_path / "new scans", 4, seed=1, flat=True)
    (tmp_path / "mine.yaml").write_text("domains: [drawn, ./MNIST, new scans]")
    assert [(job.source, job.target) for job in Run.open(tmp_path / "mine.yaml").jobs()] == [
        *(("drawn", "own_mnist"), ("drawn", "new_scans")),
        *(("own_mnist", "drawn"), ("own_mnist", "new_scans")),
    ]
    with pytest.raises(AddalibError, match="new_scans has no labels"):
        Run.open(tmp_path / "mine.yaml", overrides=("shifts=[[new_scans, drawn]]",)).jobs()
    (tmp_path / "drawn/=ring").rename(tmp_path / "drawn/circle")
    with pytest.raises(AddalibError, match="only drawn has 'circle'; only own_mnist has '=ring'"):
        Run.open(tmp_path / "mine.yaml").jobs()
