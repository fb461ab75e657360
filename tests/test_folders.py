"""Which folders become classes."""

import os
import shutil
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from conftest import train_and_record
from PIL import Image
from shapes import CLASSES, write_shapes
from test_pixels import CLEAN

import addalib
from addalib import AddalibError, Run, load_domain
from addalib.batch import runfolder
from addalib.batch.own_run import Request
from addalib.data import pixels


def fill(root, *folders, each=6):
    random = np.random.default_rng([*"".join(folders).encode()])
    for folder in folders:
        (root / folder).mkdir(parents=True)
        for number in range(each):
            noise = random.integers(256, size=(16, 16), dtype=np.uint8)
            Image.fromarray(noise).save(root / folder / f"{number}.png")
    return root


@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("training", "testing"),
        ("train", "eval"),
        ("seg_train/seg_train", "seg_test"),
        ("Train", "val"),
    ],
)
def test_parts_are_not_classes(tmp_path, train, test):
    fill(tmp_path, f"{train}/0", f"{train}/1", f"{test}/0", f"{test}/1")
    origin = load_domain(tmp_path).origin
    assert (origin.classes, origin.n_train, origin.n_test) == (("0", "1"), 12, 12)


@pytest.mark.parametrize(
    ("folders", "classes"),
    [
        ("images/bike images/mug", "bike mug"),
        ("train test bus car van", "bus car test train van"),
        ("cat/2025 cat/2026 dog", "cat dog"),
        ("a b unlabelled", "a b"),
    ],
)
def test_the_classes_are_where_the_tree_first_branches(tmp_path, folders, classes):
    origin = load_domain(fill(tmp_path, *folders.split())).origin
    assert (origin.classes, origin.n_images) == ((*classes.split(),), 6 * len(folders.split()))


def test_folders_that_may_be_classes_or_parts_are_refused(tmp_path):
    fill(tmp_path, "lab/0", "lab/1", "field/0", "field/1")
    with pytest.raises(AddalibError, match=r"could be its folders \(field, lab\) or .* \(0, 1\)"):
        load_domain(tmp_path)


def test_a_target_inside_the_source_is_never_a_class(tmp_path):
    source = fill(tmp_path / "d", "0", "1", "unlabelled", each=12)
    assert load_domain(source).train.classes == ("0", "1")
    (source / "unlabelled").rename(source / "new")
    with pytest.raises(AddalibError, match="new lies inside"):
        Request(str(source), str(source / "new"), tmp_path / "out", None, (), None).check()


def test_links_neither_drop_nor_relabel_a_class(tmp_path):
    clean = load_domain(fill(tmp_path, "2", "3")).origin
    (tmp_path / "3/up").symlink_to("..")
    assert load_domain(tmp_path).origin == clean
    (tmp_path / "4").symlink_to("gone")
    with pytest.raises(AddalibError, match="4 is a link to nothing"):
        load_domain(tmp_path)


def test_a_run_folder_hides_no_class(tmp_path):
    source, target = fill(tmp_path / "source", "2", "3"), fill(tmp_path / "target", "all", each=12)
    clean = load_domain(source).origin
    with pytest.raises(AddalibError, match="is a folder of images"):
        Request(str(source), str(target), source / "3", None, (), None).check()
    for out in (source / "3", source / "result"):
        runfolder.claim(out)
        fill(out, "figures")
    assert load_domain(source).origin == clean


def test_copies_of_an_image_stay_on_one_side(tmp_path):
    for path in [*fill(tmp_path, "a", "b", each=40).rglob("*.png")]:
        shutil.copy(path, path.with_stem(f"copy of {path.stem}"))
    domain = load_domain(tmp_path)
    assert len(domain.test) == 32
    assert not {*domain.train.digests()} & {*domain.test.digests()}
    assert "160 images, all with a label; classes: 2 (a, b); exact copies: 80" in (
        domain.origin.describe()
    )


def test_a_labelled_target_may_lack_classes_or_have_one_image_of_one(tmp_path):
    fill(tmp_path / "source", "a", "b", "c")
    fill(fill(tmp_path / "target", "c", each=12), "b", each=1)
    (tmp_path / "mine.yaml").write_text(
        "domains: [source, target]\nshifts: [[source, target]]\n"
        "recipes: {r: {pretrain: {steps: 1}, adapt: {steps: 1}}}"
    )
    train_and_record(run := Run.open(tmp_path / "mine.yaml", tmp_path / "out"))
    assert addalib.analyse(run.job()).record.baseline.counts.sum(1).tolist() == [0, 0, 2]


def test_the_cache_notices_an_edit_where_ctime_is_the_creation_time(tmp_path, monkeypatch):
    def stat(path, **options):  # as on Windows
        found = os.stat(path, **options)  # noqa: PTH116
        return os.stat_result(found, {"st_mtime_ns": found.st_mtime_ns, "st_ctime_ns": 0})

    fill(tmp_path, "a", "b")
    monkeypatch.setattr(Path, "stat", stat)
    Image.new("L", (16, 16), 9).save(tmp_path / "a/edited.bmp")
    before = load_domain(tmp_path).origin
    Image.new("L", (16, 16), 200).save(tmp_path / "a/edited.bmp")
    assert load_domain(tmp_path).origin.fingerprint != before.fingerprint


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
    found = load_domain(tmp_path).origin
    assert (found.fingerprint, found.passed_over) == (clean.origin.fingerprint, 1)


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
