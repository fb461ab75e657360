import math
from copy import deepcopy

import pytest
import torch
from conftest import blobs
from torch.nn import functional as F

import addalib
from addalib import Adapt, Compute, Pretrain
from addalib.methods.adda import SOURCE, TARGET, Adda, discriminator_loss, encoder_loss

FLOAT32 = Compute(device="cpu", precision="float32")
SOURCE_SPLIT, TARGET_SPLIT = blobs(90, seed=0), blobs(70, seed=1, brightness=60)


@pytest.fixture(scope="module")
def base():
    return addalib.pretrain(SOURCE_SPLIT, Pretrain(epochs=3, batch_size=32), compute=FLOAT32)


def test_losses_equal_a_hand_calculation():
    def logits(chance_of_source):
        row = [0.0, 0.0]
        row[SOURCE] = math.log(chance_of_source / (1 - chance_of_source))
        return row

    guesses = torch.tensor([logits(0.8), logits(0.25), logits(0.5)])
    domains = torch.tensor([SOURCE, TARGET, TARGET])
    by_hand = -(math.log(0.8) + math.log(1 - 0.25) + math.log(1 - 0.5)) / 3
    assert discriminator_loss(guesses, domains).item() == pytest.approx(by_hand)
    assert encoder_loss(guesses[1:]).item() == pytest.approx(-(math.log(0.25) + math.log(0.5)) / 2)


def textbook_lenet(encoder, images, dropout):
    """In the paper's order of layers, with nothing fused or cached."""
    first, second = (layer.conv for layer in encoder.convolutions)
    x = F.relu(F.max_pool2d(first(images.permute(0, 3, 1, 2) / 255), 2))
    x = F.relu(F.max_pool2d(F.dropout2d(second(x), 0.5, dropout), 2))
    return encoder.linear(x.permute(0, 2, 3, 1).flatten(1))


def make_method(base, settings):
    arrays = SOURCE_SPLIT.images, SOURCE_SPLIT.labels, TARGET_SPLIT.images
    return Adda(deepcopy(base), *map(torch.from_numpy, arrays), settings)


@pytest.mark.parametrize("source_dropout", [True, False])
@pytest.mark.parametrize("looks_at", ["features", "logits"])
def test_a_step_equals_the_plain_formulation(base, source_dropout, looks_at):
    rate = 0.003  # large, so that using the discriminator from before its update would show
    settings = Adapt(
        source_dropout=source_dropout,
        discriminator_input=looks_at,
        discriminator_learning_rate=rate,
    )
    method = make_method(base, settings)
    encoder, discriminator = deepcopy(base.encoder), deepcopy(method.discriminator)
    view = deepcopy(base.classifier) if looks_at == "logits" else torch.nn.Identity()
    batches = torch.arange(10, 30), torch.arange(5, 12)
    torch.manual_seed(0)
    losses = method.step(batches)

    torch.manual_seed(0)
    source = view(
        textbook_lenet(deepcopy(encoder), torch.tensor(SOURCE_SPLIT.images[10:30]), source_dropout)
    )
    target = view(textbook_lenet(encoder, torch.tensor(TARGET_SPLIT.images[5:12]), True))
    is_source = discriminator(torch.cat([source, target]).detach()).softmax(1)[:, SOURCE]
    loss_d = -(is_source[:20].log().sum() + (1 - is_source[20:]).log().sum()) / 27
    loss_d.backward()
    expected = [p.grad.clone() for p in discriminator.parameters()]
    torch.optim.Adam(discriminator.parameters(), rate).step()
    loss_m = -discriminator(target).log_softmax(1)[:, SOURCE].mean()
    expected += torch.autograd.grad(loss_m, list(encoder.parameters()))

    assert losses["discriminator_loss"].item() == pytest.approx(loss_d.item(), rel=1e-4)
    assert losses["encoder_loss"].item() == pytest.approx(loss_m.item(), rel=1e-3)
    trained = [*method.discriminator.parameters(), *method.model.encoder.parameters()]
    for parameter, gradient in zip(trained, expected, strict=True):
        assert (parameter.grad - gradient).norm() < 0.002 * gradient.norm()


@pytest.mark.parametrize("encoder", ["lenet", "lenet-batch-norm"])
def test_only_the_target_encoder_changes(encoder):
    base = addalib.pretrain(SOURCE_SPLIT, Pretrain(steps=2), encoder=encoder, compute=FLOAT32)
    method = make_method(base, Adapt())
    for _ in range(2):
        method.step((torch.arange(16), torch.arange(16)))
    exactly = {"rtol": 0, "atol": 0}
    torch.testing.assert_close(
        method.source_encoder.state_dict(), base.encoder.state_dict(), **exactly
    )
    torch.testing.assert_close(
        method.model.classifier.state_dict(), base.classifier.state_dict(), **exactly
    )
    for name, value in method.model.encoder.state_dict().items():
        assert not torch.equal(value, base.encoder.state_dict()[name]), name


def test_adapting_leaves_the_base_model_alone_and_shares_no_weights_with_it(base):
    before = deepcopy(base.state_dict())
    adapted = addalib.adapt(base, SOURCE_SPLIT, TARGET_SPLIT.images, Adapt(epochs=2))
    torch.testing.assert_close(base.state_dict(), before, rtol=0, atol=0)
    assert not {p.data_ptr() for p in base.parameters()} & {
        p.data_ptr() for p in adapted.parameters()
    }


def test_adaptation_helps_on_the_demos_first_shift():
    recipe = addalib.Run.open("demo").job().settings
    printed, street = addalib.load_domain("printed"), addalib.load_domain("street")
    base = addalib.pretrain(printed.train, recipe.pretrain)
    adapted = addalib.adapt(base, printed.train, street.train.images, recipe.adapt)
    before, after = (addalib.evaluate(model, street.test).accuracy for model in (base, adapted))
    assert after > max(before, 0.93)


def test_the_target_cannot_be_given_with_labels_and_its_scale_does_not_matter(base):
    with pytest.raises(addalib.AddalibError, match="not Split"):
        addalib.adapt(base, SOURCE_SPLIT, TARGET_SPLIT)
    in_bytes, in_floats = (
        addalib.adapt(base, SOURCE_SPLIT, images, Adapt(steps=2)).state_dict()
        for images in (TARGET_SPLIT.images, TARGET_SPLIT.images / 255)
    )
    torch.testing.assert_close(in_bytes, in_floats, rtol=0, atol=0)
