import os
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import numpy as np
import pytest
import torch
from playwright.sync_api import sync_playwright
from sklearn.datasets import load_svmlight_file

import addalib
from addalib.batch.stages import adapt_stage, pretrain_stage
from addalib.data import usps
from addalib.data.cache import data_folder
from addalib.data.catalogue import FILES
from addalib.data.domain import Split

ROOT = Path(__file__).parent.parent
REAL_DATA = data_folder()  # read before the tests move the cache

torch.set_num_threads(1)  # as in a job of the batch, with which some tests compare

TINY = """\
domains: [printed, street, handwritten]
shifts: [[printed, street]]
test_images: {printed: 40, street: 40, handwritten: 40}
recipes:
  adda:
    pretrain: {epochs: 1, batch_size: 64}
    adapt: {steps: 5, batch_size: 64}
"""


@pytest.fixture(scope="session", autouse=True)
def isolated_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ADDALIB_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("ADDALIB_DATA", raising=False)
        patch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
        yield


@pytest.fixture(scope="session")
def real_data():
    if not all(file.find(REAL_DATA) for files in FILES.values() for file in files):
        unavailable(f"MNIST, USPS and SVHN are not in {REAL_DATA}: run `addalib data`")
    return REAL_DATA


@pytest.fixture(scope="session")
def downloaded_data(real_data, tmp_path_factory):
    """With blurred USPS, as `addalib data` leaves it, whichever version is here."""
    folder = tmp_path_factory.mktemp("downloaded")
    for name in ("MNIST", "train_32x32.mat", "test_32x32.mat"):
        (folder / name).symlink_to(real_data / name)
    for name in ("usps.bz2", "usps.t.bz2"):
        values, labels = load_svmlight_file(real_data / name, zero_based=False)
        pixels = usps.blurred(values.toarray().reshape(-1, 16, 16)).reshape(-1, 256)
        line = " ".join(["%d", *(f"{index}:%.6f" for index in range(1, 257))])
        np.savetxt(folder / name, np.column_stack([labels, pixels]), line)
    return folder


@pytest.fixture(scope="module")  # its event loop must end before papermill starts one
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not program:
        unavailable("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


def unavailable(reason):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def addalib_command(*arguments, cwd, status=0, env=None):
    result = subprocess.run(
        [sys.executable, "-m", "addalib", *map(str, arguments)],
        cwd=cwd,
        env=os.environ | (env or {}),
        capture_output=True,
        text=True,
        timeout=1200,
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout + result.stderr


def run_cells(name, only=None, skip=None, **parameters):
    """A notebook's code in this process, which spares a kernel's start. Gives its variables."""
    variables = {"display": lambda *_: None, "__name__": __name__}
    for cell in nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", 4).cells:
        tags = cell.metadata.get("tags", [])
        if cell.cell_type == "code" and skip not in tags and only in (None, *tags):
            exec(cell.source, variables)
            variables |= parameters if "parameters" in tags else {}
    return variables


def train_and_record(run):
    for job in run.jobs():
        pretrain_stage(job)
        adapt_stage(job)
        addalib.analyse(job).save()


@pytest.fixture(scope="session")
def finished_project(tmp_path_factory):
    """A tiny batch run, despite an awkward path, a bad kernel, a cluster profile and no home."""
    project = tmp_path_factory.mktemp("my {project} é [bold] $HOME's")
    (project / "tiny.yaml").write_text(TINY)
    kernel = project / "jupyter" / "kernels" / "python3" / "kernel.json"
    kernel.parent.mkdir(parents=True)
    kernel.write_text('{"argv": ["false"], "display_name": "other", "language": "python"}')
    hostile = {"JUPYTER_PATH": str(project / "jupyter"), "MPLBACKEND": "Agg"}
    (project / "cluster").mkdir()
    (project / "cluster/config.yaml").write_text("executor: nowhere")
    hostile |= {"SNAKEMAKE_PROFILE": str(project / "cluster"), "HOME": str(kernel / "home")}
    (project / "output.txt").write_text(
        addalib_command("run", "tiny.yaml", cwd=project, env=hostile)
    )
    return project


@pytest.fixture
def project(finished_project, tmp_path):
    """A copy of the finished run that a test may change."""
    return shutil.copytree(finished_project, tmp_path / "project")


def blobs(count, seed, brightness=0, classes=10, size=28, channels=1):
    """Learnable images from NumPy alone: a class is a fixed pattern under noise."""
    patterns = np.random.default_rng(99).integers(0, 150, (classes, size, size, channels))
    random = np.random.default_rng(seed)
    labels = random.integers(classes, size=count)
    images = patterns[labels] + random.integers(0, 40, (count, size, size, channels)) + brightness
    return Split(images.astype(np.uint8), labels, tuple(map(str, range(classes))))


@pytest.fixture(scope="session")
def bases():
    """A base model of each encoder, trained on `blobs(90, seed=0)`."""
    source, settings = blobs(90, seed=0), addalib.Pretrain(epochs=10, batch_size=30)
    return {name: addalib.pretrain(source, settings, encoder=name) for name in ("lenet", "convnet")}
