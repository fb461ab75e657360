"""What the published results rest on: pinned.json has an entry for each revision of each method.

If a test fails, the same settings now train another model. Undo that, or raise the method's
`revision` (or `TRAINING_VERSION`, for a change that they share), add the entry that the failure
shows, and run the published experiments that use it again. Never edit an entry.
"""

import json

import pytest
import torch
from conftest import ROOT, blobs

import addalib
from addalib import Adapt, Compute, Pretrain
from addalib.batch.experiment import Experiment, Recipe
from addalib.methods import METHODS, PRETRAINING_METHODS, method_named
from addalib.methods.base import TRAINING_VERSION

PINNED = json.loads((ROOT / "tests/pinned.json").read_bytes())
SHORT = {"steps": 5, "batch_size": 32}
EXTRAS = {"one_cycle": True, "weight_decay": 0.5, "label_smoothing": 0.1, "randomization": {}}
EXTRAS |= {"adversarial_weight": 0.5, "confidence": 0.1, "select": "information", "most_passes": 1}
CASES = {  # that is, each branch of the code: an encoder, and settings of the method
    "lenet": ("lenet", {}),
    "batch norm": (
        "lenet-batch-norm",
        {"discriminator_input": "logits", "confidence": 0.1},
    ),
    "convnet": ("convnet", EXTRAS | {"target_classes": "even"}),
}


def flat(values, prefix=""):
    if not isinstance(values, dict):
        return {prefix[1:]: values}
    return {k: v for key in values for k, v in flat(values[key], f"{prefix}.{key}").items()}


def measure(name, encoder, extras):
    """The mean of each curve, and the final model's mean log-probability on both domains."""
    kind, compute = method_named(name).Settings, Compute(device="cpu", precision="float32")
    given = {k: v for k, v in extras.items() if k in kind.model_fields and k not in kind.unread}
    source, target = blobs(90, seed=0), blobs(70, seed=1, brightness=60)
    source.images[:, :, :6] = source.images[:, :, -6:] = 0  # a plain background
    options = {"method": name, **SHORT, **given}
    first = Pretrain(**options if name in PRETRAINING_METHODS else SHORT)
    model = addalib.pretrain(source, first, encoder=encoder, compute=compute)
    if name in METHODS:
        model = addalib.adapt(model, source, target.images, Adapt(**options), compute=compute)
    found = {key: value for key, value in model.history.rows[-1].items() if key.endswith("loss")}
    for key, (scorer, split) in {"s": (model.for_source(), source), "t": (model, target)}.items():
        chances = torch.tensor(addalib.evaluate(scorer, split).probabilities)
        found[key] = -chances[range(len(split)), split.labels].log().mean().item()
    return [round(value, 4) for value in found.values()]


def entry(name):
    key = f"{name}, revision {method_named(name).revision}, training {TRAINING_VERSION}"
    stage = Adapt if name in METHODS else Pretrain
    return key, {"defaults": flat(stage(method=name).model_dump(mode="json"))}


@pytest.mark.parametrize("name", [*PRETRAINING_METHODS, *METHODS])
def test_a_method_has_the_defaults_and_the_losses_of_its_revision(name):
    key, now = entry(name)
    now |= {case: measure(name, *CASES[case]) for case in CASES}
    assert key in PINNED, json.dumps({key: now})
    assert now["defaults"] == PINNED[key]["defaults"]
    if not torch.backends.mkl.is_available():
        pytest.skip("dropout draws differ without MKL")
    for case in CASES:
        assert now[case] == pytest.approx(PINNED[key][case], rel=2e-3), case


def shared_defaults():
    experiment = Experiment(domains={"a": "usps", "b": "mnist"})
    recipe = Recipe().model_dump(mode="json", exclude={"pretrain", "adapt"})
    values = experiment.model_dump(mode="json", exclude={"recipes", "domains"}) | {"recipe": recipe}
    return flat(values | {"randomization": addalib.Randomization().model_dump()})


def test_the_other_defaults_that_job_hashes_leave_out_are_pinned():
    assert shared_defaults() == PINNED[f"training {TRAINING_VERSION}"]
    assert addalib.Run.open("paper").experiment.recipes["adda"].changes() == {}
