import bz2
import gzip
import hashlib
import socket
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
import scipy.io
import torchvision
from conftest import addalib_command, blobs
from sklearn.datasets import load_svmlight_file

from addalib import AddalibError, ImageFormat, load_domain
from addalib.data import cache, download, usps
from addalib.data.catalogue import FILES

REAL = {
    "mnist": (
        60000,
        "5041921314",
        [980, 1135, 1032, 1010, 982, 892, 958, 1028, 974, 1009],
        0.1307,
        0.3081,
    ),
    "usps_sharp": (
        7291,
        "6547363101",
        [359, 264, 198, 166, 200, 160, 170, 147, 166, 177],
        0.2542,
        0.3519,
    ),
    "svhn": (
        73257,
        "1923259331",
        [684, 1968, 1590, 1104, 964, 909, 773, 767, 621, 620],
        0.4455,
        0.1943,
    ),
}


@pytest.mark.parametrize("name", REAL)
def test_readers_on_the_real_data(name, real_data):
    count, first_labels, test_counts, mean, deviation = REAL[name]
    domain = load_domain(name, real_data)
    assert domain.train.images.shape == (count, 28, 28, 1)
    assert "".join(map(str, domain.train.labels[:10])) == first_labels
    assert np.bincount(domain.test.labels[:10000]).tolist() == test_counts
    pixels = domain.train.images / 255
    assert (pixels.mean(), pixels.std()) == pytest.approx((mean, deviation), abs=1e-4)


def test_usps_is_pixel_for_pixel_what_torchvision_gives(real_data):
    resize = torchvision.transforms.Resize((28, 28))
    theirs = torchvision.datasets.USPS(real_data, train=False, transform=resize)
    ours = load_domain("usps", real_data).test
    assert np.array_equal(ours.images[..., 0], np.stack([image for image, _ in theirs]))


def test_blurring_gives_libsvms_values(real_data):
    first = load_svmlight_file(real_data / "usps.t.bz2", zero_based=False)[0][0].toarray()
    pixels = usps.blurred(first.reshape(1, 16, 16)).ravel()
    in_libsvms_file = {3: -0.997885, 10: 0.292162, 138: 0.872729, 250: -0.049759}
    for index, value in in_libsvms_file.items():
        assert pixels[index - 1] == pytest.approx(value, abs=1.1e-6)


def test_either_version_of_usps_gives_both():
    original = np.random.default_rng(0).normal(0, 1, (200, 16, 16)).clip(-1, 1).round(3)
    soft = usps.blurred(original)
    assert soft.std() < 0.5 * original.std()
    for given in (original, soft):
        assert np.array_equal(usps.sharp(given), original)
        assert np.array_equal(usps.blurred(given), soft)


def test_the_download_is_used_as_it_is_and_holds_the_sharp_usps(downloaded_data):
    given, sharp = (load_domain(name, downloaded_data) for name in ("usps", "usps_sharp"))
    assert given.train.images.mean() / 255 == pytest.approx(0.2473, abs=1e-4)
    assert (given.origin.place, sharp.origin.is_sharp_usps) == ("usps", True)


def test_addresses_and_checksums_are_torchvisions():
    mnist, usps, svhn = (getattr(torchvision.datasets, name) for name in ("MNIST", "USPS", "SVHN"))
    known = {(host + name, md5) for host in mnist.mirrors for name, md5 in mnist.resources}
    known |= {(url, md5) for kind in (usps, svhn) for url, _, md5 in kind.split_list.values()}
    assert {(file.url, file.md5) for files in FILES.values() for file in files} <= known


def write_small_sets(folder):
    """Three images a split, labelled 9, 0 and 1, in each data set's own format."""
    (folder / "MNIST/raw").mkdir(parents=True)
    for part in ("train", "t10k"):
        images = np.array([0x803, 3, 28, 28], ">u4").tobytes() + bytes([200]) * 3 * 784
        labels = np.array([0x801, 3], ">u4").tobytes() + bytes([9, 0, 1])
        (folder / f"MNIST/raw/{part}-images-idx3-ubyte.gz").write_bytes(gzip.compress(images))
        (folder / f"MNIST/raw/{part}-labels-idx1-ubyte.gz").write_bytes(gzip.compress(labels))
    pixels = " ".join(f"{index}:0.572" for index in range(1, 257))  # 200.4, truncated
    for name in ("usps.bz2", "usps.t.bz2"):
        (folder / name).write_bytes(
            bz2.compress("".join(f"{y} {pixels}\n" for y in (10, 1, 2)).encode())
        )
    for name in ("train_32x32.mat", "test_32x32.mat"):
        scipy.io.savemat(
            folder / name, {"X": np.full((32, 32, 3, 3), 200, np.uint8), "y": [[9], [10], [1]]}
        )
    return folder


@pytest.mark.parametrize("name", FILES)
def test_unofficial_files_are_used_and_said_to_be(name, tmp_path):
    domain = load_domain(name.upper(), write_small_sets(tmp_path))
    assert domain.test.labels.tolist() == [9, 0, 1]
    assert (domain.train.images == 200).all()
    assert len(domain.origin.unofficial_files) == len(FILES[name])


def test_the_data_command_reports_counts_and_standing(tmp_path):
    output = addalib_command("data", "--data", write_small_sets(tmp_path), cwd=tmp_path)
    assert (
        output.count("3 training and 3 test images")
        == output.count("not the official checksum")
        == 3
    )


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("kept", [0, 0.1, 0.6])
def test_a_file_cut_short_is_named(name, kept, tmp_path):
    path = FILES[name][0].find(write_small_sets(tmp_path))
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(AddalibError, match=f"{path.name} is damaged"):
        load_domain(name, tmp_path)


def test_the_cache_is_used_until_a_file_changes(tmp_path):
    write_small_sets(tmp_path)
    path, first = cache.prepare("svhn", tmp_path, ImageFormat())
    written = path.stat().st_mtime_ns
    assert cache.prepare("svhn", tmp_path, ImageFormat())[0].stat().st_mtime_ns == written
    scipy.io.savemat(
        tmp_path / "test_32x32.mat",
        {"X": np.zeros((32, 32, 3, 3), np.uint8), "y": [[9], [10], [1]]},
    )
    assert load_domain("svhn", tmp_path).origin.fingerprint != first.fingerprint
    assert load_domain("svhn", tmp_path, ImageFormat(size=20, colour=True)).test.images.shape == (
        3,
        20,
        20,
        3,
    )


@pytest.fixture
def served_usps(tmp_path, monkeypatch):
    """Points the catalogue at a local server. Gives the served folder and the requests."""
    served, requests = write_small_sets(tmp_path / "served"), []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=served)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        host = f"http://127.0.0.1:{server.server_port}/"
        md5 = hashlib.md5((served / "usps.bz2").read_bytes()).hexdigest()
        monkeypatch.setitem(FILES, "usps", [replace(f, host=host, md5=md5) for f in FILES["usps"]])
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield served, requests
        server.shutdown()


def test_missing_files_are_downloaded_once(served_usps, tmp_path):
    for _ in range(2):
        assert load_domain("usps", tmp_path / "data").origin.standing == "official files"
    assert served_usps[1] == ["/usps.bz2", "/usps.t.bz2"]


def test_a_download_is_as_readable_as_its_folder(served_usps, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data").chmod(0o755)
    load_domain("usps", tmp_path / "data")
    assert (tmp_path / "data/usps.bz2").stat().st_mode & 0o777 == 0o644


@pytest.mark.parametrize("fault", ["missing", "corrupt", "silent"])
def test_a_failed_download_says_what_to_do_and_leaves_nothing(
    fault, served_usps, tmp_path, monkeypatch
):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        if fault == "missing":
            (served_usps[0] / "usps.bz2").unlink()
        elif fault == "corrupt":
            (served_usps[0] / "usps.bz2").write_bytes(b"<html>Please log in</html>")
        else:
            monkeypatch.setattr(download, "TIMEOUT_SECONDS", 0.2)
            FILES["usps"][0] = replace(
                FILES["usps"][0], host=f"http://127.0.0.1:{silent.getsockname()[1]}/"
            )
        with pytest.raises(AddalibError) as error:
            load_domain("usps", tmp_path / "data")
    assert FILES["usps"][0].url in str(error.value)
    assert f"put it in {tmp_path / 'data'}" in str(error.value)
    assert not list((tmp_path / "data").iterdir())


@pytest.mark.parametrize("name", ["handwritten", "printed", "street"])
def test_built_in_domains_are_the_same_each_time_and_keep_their_splits_apart(
    name, tmp_path, monkeypatch
):
    domain = load_domain(name)
    monkeypatch.setenv("ADDALIB_CACHE", str(tmp_path))
    assert load_domain(name).origin == domain.origin
    assert domain.origin.built_in
    assert not {image.tobytes() for image in domain.train.images} & {
        i.tobytes() for i in domain.test.images
    }


@pytest.mark.parametrize("seed", range(5))
def test_a_sample_keeps_the_shares_of_the_classes(seed):
    split, count = blobs(300, seed), 20 + 53 * seed
    chosen = split.sample_indices(count)
    assert len(set(chosen)) == count
    expected = np.bincount(split.labels) * count / 300
    assert np.abs(np.bincount(split.labels[chosen], minlength=10) - expected).max() <= 1
