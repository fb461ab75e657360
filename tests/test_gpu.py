"""What only a CUDA GPU can show. On such a machine, most other tests train on it too."""

import numpy as np
import pytest
import torch
from conftest import blobs
from test_training import InterruptedOnce, same_weights

import addalib
from addalib import Adapt, Compute, Pretrain
from addalib.methods import METHODS, PRETRAINING_METHODS, method_named

pytestmark = [
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU"),
    pytest.mark.filterwarnings("error"),
]

SOURCE, TARGET = blobs(90, seed=0), blobs(70, seed=1, brightness=60)
SOURCE.images[:, :, :6] = SOURCE.images[:, :, -6:] = 0  # plain, so that all randomization runs
SCHEDULE = {"epochs": 5, "batch_size": 32, "one_cycle": True}  # with a smaller last batch


def trained(method, encoder, **options):
    kind = method_named(method).Settings
    reads = kind.model_fields.keys() - kind.unread
    extras = {"randomization": {}, "adversarial_weight": 0.5}
    if method in PRETRAINING_METHODS:
        settings = Pretrain(method=method, randomization={}, **SCHEDULE)
        return addalib.pretrain(SOURCE, settings, encoder=encoder, **options)
    settings = Adapt(method=method, **SCHEDULE, **{k: v for k, v in extras.items() if k in reads})
    base = addalib.pretrain(SOURCE, Pretrain(steps=2), encoder=encoder)
    return addalib.adapt(base, SOURCE, TARGET.images, settings, **options)


@pytest.mark.parametrize("encoder", ["lenet", "convnet"])
@pytest.mark.parametrize("method", sorted({*METHODS, *PRETRAINING_METHODS} - {"none"}))
def test_replayed_plain_and_resumed_runs_are_equal(monkeypatch, tmp_path, method, encoder):
    kind, calls = method_named(method), []
    step = kind.step
    monkeypatch.setattr(kind, "step", lambda *arguments: calls.append(1) or step(*arguments))
    replayed = trained(method, encoder)
    # Of 15 steps: two to warm up and one to record, for each size and each variant of the step.
    assert 6 <= len(calls) <= (12 if method == "self-training" else 6)

    checkpoints = InterruptedOnce(tmp_path, 7)
    with pytest.raises(KeyboardInterrupt):
        trained(method, encoder, checkpoints=checkpoints)
    resumed = trained(method, encoder, checkpoints=checkpoints)
    monkeypatch.setattr(kind, "replayable", False)
    for other in (resumed, trained(method, encoder)):
        assert other.history.rows == replayed.history.rows
        assert same_weights(other, replayed)


@pytest.mark.parametrize("first, second", [("cuda", "cpu"), ("cpu", "cuda")])
def test_a_checkpoint_carries_on_on_another_device(tmp_path, first, second):
    checkpoints = InterruptedOnce(tmp_path, 7)
    with pytest.raises(KeyboardInterrupt):
        trained("adda", "lenet", checkpoints=checkpoints, compute=Compute(device=first))
    model = trained("adda", "lenet", checkpoints=checkpoints, compute=Compute(device=second))
    assert (len(checkpoints.seen), model.history.rows[-1]["step"]) == (15, 15)


@pytest.mark.parametrize("encoder", ["lenet", "convnet"])
def test_a_model_scores_the_same_on_the_gpu_and_the_cpu(encoder):
    model = addalib.pretrain(SOURCE, Pretrain(epochs=10, batch_size=30), encoder=encoder)
    on_gpu, on_cpu = (addalib.evaluate(m, TARGET).features for m in (model, model.copy().cpu()))
    assert np.linalg.norm(on_gpu - on_cpu) < 1e-5 * np.linalg.norm(on_cpu)
