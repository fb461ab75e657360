"""Pretrained backbones, with timm's real weights and real photographs."""

import json
import shutil

import numpy as np
import pytest
import torch
from bs4 import BeautifulSoup
from conftest import REAL_DATA, addalib_command, unavailable
from PIL import Image
from safetensors import safe_open
from safetensors.torch import load_file, save_file

import addalib
from addalib import Adapt, AddalibError, Pretrain
from addalib.backbones import features, weights
from addalib.data.thumbnails import with_originals

SMALL = "timm:resnet18.a1_in1k@64"


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """Photographs in class folders, cartoons in one, and each cartoon's class."""
    if not (REAL_DATA / "pacs").is_dir():
        unavailable(f"PACS is not in {REAL_DATA}")
    root, truth = tmp_path_factory.mktemp("photos"), {}
    (root / "cartoons").mkdir()
    for place in sorted(REAL_DATA.glob("pacs/photo/*")):
        (root / "photos" / place.name).mkdir(parents=True)
        for file in sorted(place.iterdir())[:12]:
            shutil.copy(file, root / "photos" / place.name)
        for file in sorted(REAL_DATA.glob(f"pacs/cartoon/{place.name}/*"))[:20]:
            shutil.copy(file, root / "cartoons" / (name := f"{len(truth)}.jpg"))
            truth[name] = place.name
    return root, truth


@pytest.fixture(scope="module")
def small(folders):
    source = addalib.load_domain(folders[0] / "photos")
    return addalib.pretrain(source.train, Pretrain(steps=40), encoder=SMALL), source


@pytest.fixture
def counted(monkeypatch):
    """The number of pictures in each batch that goes through a backbone."""
    counts, real = [], features._computed

    def computed(*arguments):
        for batch in real(*arguments):
            yield batch
            counts.append(len(batch))

    monkeypatch.setattr(features, "_computed", computed)
    return counts


def test_the_command_takes_a_backbone_for_photographs_and_beats_its_base_model(folders):
    root, truth = folders
    output = addalib_command("adapt", "photos", "cartoons", "--out", "out", cwd=root)
    assert "The recipe is “photos”: on held-out source images" in output
    before, after = (
        (answers["label"] == answers["file"].map(truth)).mean()
        for name in ("base-model", "model")
        for answers in [addalib.predict(root / f"out/{name}.safetensors", root / "cartoons")]
    )
    assert after > max(before + 0.05, 0.8)
    page = BeautifulSoup((root / "out/report.html").read_text("utf-8"), "html.parser")
    assert "The recipe is “photos”" in page.main.text
    explorer = addalib.explore(root / "out")
    for index in range(4):
        explorer.tabs.selected_index = index
        assert explorer.tabs.children[index].children, explorer.note.value


def test_features_are_timms_own_of_the_original_pictures(small):
    import timm

    model, source = small
    network = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0).eval()
    transform = timm.data.create_transform(
        **timm.data.resolve_data_config({"img_size": 64}, model=network)
    )
    images = source.test[2:5].images
    pictures = [Image.open(images.originals.pictures[row]).convert("RGB") for row in images.rows]
    expected = network(torch.stack([*map(transform, pictures)])).detach()
    found = torch.tensor(model.inputs(images)[:, 0, 0]).float()
    assert torch.cosine_similarity(found, expected).min() > 0.99


def test_every_form_of_a_picture_gets_the_same_answer(small, folders, tmp_path):
    paths = sorted((folders[0] / "cartoons").iterdir())[:12]
    (tmp_path / "files").mkdir()
    pictures = [Image.open(shutil.copy(path, tmp_path / "files")).convert("RGB") for path in paths]
    np.savez(tmp_path / "all.npz", images=np.stack(pictures))
    expected = addalib.predict(small[0], tmp_path / "files")["confidence"].tolist()
    loaded = (addalib.load_domain(tmp_path / name).train.images for name in ("files", "all.npz"))
    for form in (pictures, np.stack(pictures), tmp_path / "all.npz", *loaded):
        found = addalib.predict(small[0], form)["confidence"].tolist()
        assert found == pytest.approx(expected, abs=0.03)


def test_a_picture_goes_through_once_whatever_its_name_even_after_a_stop(small, tmp_path, counted):
    noise = np.random.default_rng(0).integers(0, 255, (41, 20, 20, 3), np.uint8)
    for number, pixels in enumerate(noise[:40]):
        Image.fromarray(pixels).save(tmp_path / f"{number:02}.png")
    paths, backbone = sorted(tmp_path.iterdir()), small[0].encoder_name
    (broken := tmp_path / "broken.txt").write_text("x")
    with pytest.raises(AddalibError, match="cannot be read"):
        features.cached_features(backbone, [*paths[:32], broken], range(33))
    assert sum(counted) == 32
    shutil.copy(paths[0], tmp_path / "copy.png")
    addalib.predict(small[0], tmp_path)
    assert sum(counted) == 40
    Image.fromarray(noise[40]).save(paths[0])
    addalib.predict(small[0], tmp_path)
    assert sum(counted) == 41


@pytest.mark.parametrize("method", ["adda", "dann", "self-training", "none"])
def test_the_methods_run_on_a_backbone(small, folders, method, tmp_path):
    (base, source), target = small, addalib.load_domain(folders[0] / "cartoons").train[:25].images
    model = addalib.adapt(base, source.train, target, Adapt(method=method, steps=9, batch_size=12))
    addalib.save_model(model, tmp_path / "model")
    assert addalib.evaluate(addalib.load_model(tmp_path / "model"), source.test).accuracy > 0.4


def test_what_needs_pixels_is_refused(small):
    base, source = small
    with pytest.raises(AddalibError, match="aae needs pixels"):
        addalib.adapt(base, source.train, source.test.images, Adapt(method="aae"))
    with pytest.raises(AddalibError, match="randomization needs pixels"):
        addalib.Run.open("best", overrides=(f"encoder={SMALL}",))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"backbone": {"weights": "0" * 64, "width": 512}}, "has others"),
        ({"encoder": "timm:hf-hub:someone/model"}, "should look like timm:resnet18"),
        ({"encoder": "timm:../model"}, "should look like timm:resnet18"),
        ({"encoder": "timm:resnet81"}, "timm has no pretrained model resnet81"),
    ],
)
def test_a_model_file_gets_only_the_weights_that_it_was_trained_on(
    small, tmp_path, change, message
):
    addalib.save_model(small[0], path := tmp_path / "model")
    with safe_open(path, "pt") as file:
        about = json.loads(file.metadata()["addalib"]) | change
    save_file(load_file(path), tmp_path / "other", {"addalib": json.dumps(about)})
    with pytest.raises(AddalibError, match=message):
        addalib.predict(tmp_path / "other", np.zeros((1, 20, 20)))


def test_without_a_network_it_says_what_to_fetch_and_where_to_put_it(small, tmp_path, monkeypatch):
    downloaded = weights._note(SMALL)["path"]
    monkeypatch.setenv("ADDALIB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    with pytest.raises(
        AddalibError, match="timm/resnet18.a1_in1k/resolve/main/model.safe"
    ) as error:
        weights.fetch(SMALL)
    place = tmp_path / "backbones/resnet18.a1_in1k/model.safetensors"
    assert str(error.value).endswith(str(place))
    place.parent.mkdir(parents=True)
    shutil.copy(downloaded, place)
    assert weights.fetch(SMALL).weights == small[0].encoder_name.weights


def test_thumbnails_keep_their_originals_only_while_their_pixels_are_unchanged(small):
    images = small[1].train.images
    assert images[::-1][np.array([0, 2])].rows.tolist() == images.rows[[-1, -3]].tolist()
    for changed in (255 - images, images[:, ::-1], images.transpose(0, 2, 1, 3)):
        assert with_originals(changed).originals is not images.originals
