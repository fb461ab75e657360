import numpy as np
import pytest
import torch
from conftest import blobs

import addalib
from addalib import Pretrain, Randomization
from addalib.models import to_pixels
from addalib.randomization import Images, has_plain_background

CHANGES = [name for name in Randomization.model_fields if name != "share"]
OFF = dict.fromkeys(CHANGES, 0)
BATCH = torch.arange(32)


@pytest.fixture(scope="module")
def printed():
    return torch.tensor(addalib.load_domain("printed").train.images[:32])


def drawn(images, **settings):
    torch.manual_seed(0)
    return Images(images, Randomization(**settings))(BATCH)


@pytest.mark.parametrize("settings", [OFF, {"share": 0}])
def test_turned_off_it_changes_nothing(printed, settings):
    for images in (printed, 255 - printed, torch.tensor(blobs(32, 0, channels=3).images)):
        torch.testing.assert_close(drawn(images, **settings), to_pixels(images), atol=1e-4, rtol=0)


@pytest.mark.parametrize("change", CHANGES)
def test_each_change_acts_alone_and_differs_between_images(printed, change):
    same = printed[:1].repeat(32, 1, 1, 1)
    differences = (drawn(same, **OFF | {change: 0.5}) - to_pixels(same)).abs().mean((1, 2, 3))
    assert differences.max() > 0.005
    assert differences.std() > 0.001


@pytest.mark.parametrize(("size", "channels"), [(16, 1), (28, 3), (41, 1)])
def test_any_settings_give_pixels_of_the_same_shape_and_range(size, channels):
    random = np.random.default_rng(size)
    images = torch.tensor(blobs(32, 0, size=size, channels=channels).images)
    for pixels in (images, images * (images > 150), images * 0):
        for _ in range(4):
            result = drawn(pixels, **dict(zip(CHANGES, random.random(len(CHANGES)), strict=True)))
            assert result.shape == (32, channels, size, size)
            assert 0 <= result.min() <= result.max() <= 1


def test_dark_ink_on_paper_is_thickened_like_light_ink(printed):
    light, dark = (
        drawn(x, **OFF | {"thicken": 1, "neighbours": 1}) for x in (printed, 255 - printed)
    )
    torch.testing.assert_close(1 - dark, light, atol=1e-4, rtol=0)
    assert light.sum() > 1.2 * to_pixels(printed).sum()


def is_plain(name, data=None):
    return has_plain_background(torch.tensor(addalib.load_domain(name, data).train.images))


def test_a_plain_background_is_told_from_the_images():
    assert (is_plain("printed"), is_plain("street")) == (True, False)


def test_of_the_papers_domains_only_svhn_lacks_a_plain_background(real_data):
    names = "mnist", "usps_sharp", "usps_blurred", "svhn"
    assert [is_plain(name, real_data) for name in names] == [True, True, True, False]


def test_randomized_pretraining_reads_a_polarity_that_it_was_never_given():
    printed = addalib.load_domain("printed")
    inverted = addalib.Split(255 - printed.test.images, printed.test.labels)
    plain, randomized = (
        addalib.pretrain(printed.train, Pretrain(steps=250, batch_size=64, randomization=settings))
        for settings in (None, Randomization(**OFF | {"invert": 0.5}))
    )
    assert addalib.evaluate(plain, inverted).accuracy < 0.5
    assert addalib.evaluate(randomized, inverted).accuracy > 0.9
