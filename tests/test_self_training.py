"""Self-training: its labels, its statistics, and targets with uneven classes."""

import numpy as np
import pytest
import torch
from test_methods import SOURCE, TARGET, make, same_weights

import addalib
from addalib import Adapt, Pretrain
from addalib.methods import method_named
from addalib.models import to_pixels


def test_it_labels_confident_answers_and_rescues_a_swallowed_class(bases):
    method = make(bases["lenet"], "self-training", confidence=0.8, target_classes="even")
    method.teacher, method.boosts, method.shares = torch.nn.Identity(), *torch.zeros(2, 2)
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


def prepared(digits, classes, told="auto"):
    base, source, _ = digits
    arrays = source.images, source.labels, source.images[source.labels < classes]
    settings = Adapt(method="self-training", target_classes=told, steps=100)
    return method_named("self-training")(base.copy().cpu(), *map(torch.tensor, arrays), settings)


@pytest.mark.parametrize(
    ("classes", "told", "at_first", "later"),
    [
        (10, "auto", "bold", (1, 1)),
        (7, "auto", "cautious", (0.4, 0.9)),
        (3, "auto", "cautious", (0, 0)),
        (3, "even", "bold", (1, 1)),
        (10, "uneven", "cautious", (0, 0)),
    ],
)
def test_steps_are_bold_as_far_as_the_labels_are_even(digits, classes, told, at_first, later):
    method, variants = prepared(digits, classes, told), []
    method.advance(0.01)
    assert method.variant == at_first
    method.advance(0.2)
    method.shares.fill_(0.1)  # as bold steps would have it
    for _ in range(300):
        method.advance(0.5)
        variants.append(method.variant)
    assert later[0] <= variants.count("bold") / 300 <= later[1]


def test_a_cautious_step_draws_the_source_with_nearly_the_targets_shares(digits):
    method = prepared(digits, 2)
    drawn = method.labels[method.matched(20_000)].bincount() / 20_000
    assert drawn[:2].sum() == pytest.approx(0.84, abs=0.03)
    assert drawn.min() > 0.01


def test_an_even_target_trains_as_if_that_were_known(digits):
    base, source, settings = digits
    first, second = (
        addalib.adapt(base, source, source.images, settings.model_copy(update=changes))
        for changes in ({"steps": 5}, {"steps": 5, "target_classes": "even"})
    )
    assert same_weights(first, second)
