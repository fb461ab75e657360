"""Self-training: its labels, its statistics, and targets with uneven classes."""

import numpy as np
import pytest
import torch
from test_methods import SOURCE, TARGET, make

import addalib
from addalib import Adapt, Pretrain
from addalib.methods import method_named
from addalib.models import to_pixels
from addalib.signals import seems_uneven


def test_it_labels_confident_answers_and_rescues_a_swallowed_class(bases):
    method = make(bases["lenet"], "self-training", confidence=0.8)
    method.teacher, method.boosts = torch.nn.Identity(), torch.zeros(2)
    method.floors = torch.tensor([0.6, 0.6])
    chances = torch.tensor([0.001] * 6 + [0.1] * 3 + [0.4])  # of the second class
    logits = torch.stack([1 - chances, chances], 1).log()
    labels, confident = method.pseudo_labels(logits)
    assert (labels.tolist(), confident.tolist()) == ([0] * 10, [True] * 9 + [False])
    for _ in range(100):
        labels, confident = method.pseudo_labels(logits)
    assert (labels[-1], confident[-1]) == (1, True)
    assert not labels[:6].any()  # sure answers stay


def test_it_does_not_push_a_class_that_the_target_seems_to_lack():
    arrays = SOURCE.images, SOURCE.labels, SOURCE.images[SOURCE.labels < 2]
    settings = Adapt(method="self-training", target_classes="even")
    base = addalib.pretrain(SOURCE, Pretrain(steps=120, batch_size=30)).cpu()
    method = method_named("self-training")(base, *map(torch.from_numpy, arrays), settings)
    assert method.floors[:2].tolist() == pytest.approx([settings.rarest] * 2)
    assert method.floors[2:].max() < settings.rarest / 2


def test_it_keeps_statistics_for_each_domain(bases):
    settings = Adapt(method="self-training", steps=2, target_classes="even")
    adapted = addalib.adapt(bases["convnet"], SOURCE, 255 - TARGET.images, settings).cpu()
    for model, images in ((adapted, 255 - TARGET.images), (adapted.for_source(), SOURCE.images)):
        standardise, (conv, norm, _) = model.encoder.convolutions[:2]
        means = conv(standardise(to_pixels(torch.tensor(images)))).mean((0, 2, 3))
        assert (norm.running_mean - means).norm() < 0.1 * means.norm()


@pytest.fixture(scope="module")
def digits():
    """A base model, its source, and the recipe's adaptation settings, all cut short."""
    source, recipe = addalib.load_domain("handwritten").train, addalib.best_recipe(100, 100)
    first = recipe.pretrain.model_copy(update={"steps": 250, "batch_size": 48})
    second = recipe.adapt.model_copy(update={"steps": 120, "batch_size": 48})
    return addalib.pretrain(source, first, encoder=recipe.encoder), source, second


@pytest.mark.parametrize("present", [[3], [0, 4, 6]])
def test_a_target_of_few_classes_keeps_its_accuracy(digits, present):
    base, source, settings = digits
    test = addalib.load_domain("handwritten").test
    target = test[np.isin(test.labels, present)]
    adapted = addalib.adapt(base, source, target.images, settings)
    for model, split in ((adapted, target), (adapted.for_source(), test)):
        before, after = (addalib.evaluate(m, split).accuracy for m in (base, model))
        assert after > before - 0.1 > 0.7


@pytest.mark.parametrize(
    ("classes", "told", "even"),
    [(10, "auto", True), (5, "auto", False), (5, "even", True), (10, "uneven", False)],
)
def test_the_balance_is_told_or_read_from_the_base_models_answers(digits, classes, told, even):
    base, source, _ = digits
    arrays = source.images, source.labels, source.images[source.labels < classes]
    settings = Adapt(method="self-training", target_classes=told)
    method = method_named("self-training")(base.copy().cpu(), *map(torch.tensor, arrays), settings)
    assert (method.even, bool(method.floors.any())) == (even, even)


def test_an_unsure_base_model_is_no_evidence_of_uneven_classes():
    assert seems_uneven(0.3, 0.2)
    assert not seems_uneven(0.3, 0.8)
