"""The choice between the two models, and the screening of randomizations, without target labels."""

import numpy as np
import pytest
import torch
from PIL import Image

import addalib
from addalib.models import History


@pytest.fixture(scope="module")
def digits():
    domain = addalib.load_domain("handwritten")
    settings = addalib.Pretrain(steps=100, batch_size=48, learning_rate=0.004, one_cycle=True)
    return addalib.pretrain(domain.train, settings, encoder="convnet").cpu(), domain.test


def biased(model, by):
    model = model.copy()
    with torch.no_grad():
        model.classifier.bias[:3] += by
    return model


def test_a_model_that_renames_classes_loses_to_the_base_model(digits):
    base, test = digits
    swapped = base.copy()
    swapped.classifier.load_state_dict(
        {key: value[[1, 0, *range(2, 10)]] for key, value in base.classifier.state_dict().items()}
    )
    judged = addalib.judge(base, swapped, test.images)
    assert judged.verdict.delivered == "base"
    assert addalib.evaluate(judged.model, test).accuracy > 0.9


def test_a_model_that_agrees_with_the_neighbours_is_delivered(digits):
    good, test = digits
    assert addalib.judge(biased(good, 2), good, test.images).verdict.delivered == "adapted"


@pytest.mark.parametrize(("evenness", "found"), [(0, "doubt"), (1, "no harm")])
def test_many_changed_answers_of_an_uneven_target_need_a_clear_second_opinion(
    digits, monkeypatch, evenness, found
):
    good, test = digits
    adapted, opinion = good.copy(), addalib.evaluate(good, test).predictions
    adapted.history = History([{"evenness": evenness}])
    opinion = opinion[np.random.default_rng(0).permutation(len(test))]
    opinion[::5] = -1
    monkeypatch.setattr("addalib.verdict._second_opinion", lambda *_: opinion)
    assert addalib.judge(biased(good, 30), adapted, test.images).verdict.found == found


def test_the_mean_confidence_is_the_estimate_and_no_answer_changes(digits, tmp_path):
    good, test = digits
    verdict, models = addalib.judge(biased(good, 5), good, test.images)
    for name, model in models.items():
        addalib.save_model(model, tmp_path / name)
        answers = addalib.predict(tmp_path / name, test.images)
        estimate = verdict.evidence[name].estimate
        assert answers["confidence"].mean() == pytest.approx(estimate, abs=0.02)
    assert answers["label"].equals(addalib.predict(good, test.images)["label"])
    assert good.temperature == 1


def twins(change):
    split = addalib.load_domain("printed").train
    split = split[split.labels < 3].sample(240)
    images, odd = split.images.repeat(3, 3), np.arange(len(split)) % 2
    return addalib.as_domain([*map(change, images, odd, strict=True)], 2 * split.labels + odd)


@pytest.mark.parametrize(
    ("change", "left_out", "colour"),
    [
        (lambda image, odd: 255 - image if odd else image, ["invert"], False),
        (lambda image, odd: np.uint8(image * [(1, 0, 0), (0, 0.51, 0)][odd]), [], True),
    ],
)
def test_the_source_decides_which_changes_are_safe(change, left_out, colour):
    choice = addalib.choose(twins(change))
    assert (choice.name, choice.left_out, choice.image().colour) == ("best", left_out, colour)
    recipe = choice.recipe(100, 100)
    views = recipe.pretrain.randomization, recipe.adapt.randomization, recipe.adapt.distortion
    assert {view.invert for view in views} == {0 if left_out else 0.5}
    assert recipe.adapt.distortion.cutout == 0.28


def test_large_glyphs_keep_every_randomization_and_need_no_backbone(monkeypatch):
    monkeypatch.delattr("addalib.batch.choosing.fetch")
    split = addalib.load_domain("printed").train.sample(300)
    large = [Image.fromarray(image[..., 0]).resize((112, 112)) for image in split.images]
    choice = addalib.choose(addalib.as_domain(large, split.labels))
    assert (choice.name, choice.left_out, choice.colour) == ("best", [], False)
