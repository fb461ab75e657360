import math
from copy import deepcopy
from functools import partial
from io import StringIO

import numpy as np
import pytest
import torch
from conftest import blobs
from tqdm import tqdm

import addalib
from addalib import Adapt, AddalibError, Compute, Pretrain, Split, store
from addalib.loop import train
from addalib.methods.base import Method
from addalib.observers import adaptation_observer

SOURCE, TARGET = blobs(90, seed=0), blobs(70, seed=1, brightness=60)
SHORT = {"epochs": 4, "batch_size": 32}


def both_stages(seed=0, encoder="lenet", **options):
    base = addalib.pretrain(SOURCE, Pretrain(**SHORT), seed=seed, encoder=encoder)
    return addalib.adapt(base, SOURCE, TARGET.images, Adapt(**SHORT), seed=seed, **options)


def test_a_lone_run_takes_the_cores_and_a_job_does_not(monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    monkeypatch.setattr(torch, "set_num_threads", (counts := []).append)
    for options, expected in ({}, 2), ({"compute": addalib.Run.open("demo").job().compute}, 1):
        counts.clear()
        model = addalib.pretrain(blobs(20, seed=0), addalib.Pretrain(steps=1), **options)
        assert counts[0] == model.history.origin["threads"] == expected


def same_weights(first, second):
    pairs = zip(first.state_dict().values(), second.state_dict().values(), strict=True)
    return all(torch.equal(*pair) for pair in pairs)


def test_the_seed_alone_decides_the_numbers():
    torch.manual_seed(1)
    first = both_stages(seed=3)
    torch.manual_seed(2)
    state = torch.get_rng_state()
    second = both_stages(seed=3)
    assert torch.equal(torch.get_rng_state(), state)
    assert same_weights(first, second)
    assert first.history.rows == second.history.rows
    assert not same_weights(first, both_stages(seed=4))


def test_shuffled_target_labels_change_only_the_curve():
    base = addalib.pretrain(SOURCE, Pretrain(epochs=12, batch_size=32))
    shuffled = Split(TARGET.images, np.random.default_rng(0).permutation(TARGET.labels))
    true, false = (
        addalib.adapt(
            base, SOURCE, t.images, Adapt(**SHORT), observer=adaptation_observer(base, SOURCE, t)
        )
        for t in (TARGET, shuffled)
    )
    assert same_weights(true, false)
    assert true.history.rows[0]["target_accuracy"] > false.history.rows[0]["target_accuracy"]


def test_an_observer_cannot_affect_training():
    def vandal(model):
        torch.rand(100)
        torch.nn.init.zeros_(model.encoder.linear.weight)
        model.eval()
        return {}

    assert same_weights(both_stages(observer=vandal), both_stages())


class Recorder(Method):
    def __init__(self, schedule, *sizes):
        super().__init__(addalib.pretrain(SOURCE, Pretrain(steps=1)), schedule, *sizes)
        self.model.history.rows.clear()
        self.batches = []

    def step(self, batches):
        self.batches.append([batch.tolist() for batch in batches])
        return {"loss": torch.tensor(0.0)}


def test_an_epoch_ends_with_the_smaller_domain_and_keeps_its_partial_batch():
    method = Recorder(Adapt(epochs=2, batch_size=4), 30, 10)
    train(method, "adapt", seed=0)
    assert [list(map(len, step)) for step in method.batches] == [[4, 4], [4, 4], [4, 2]] * 2
    first, second = (
        [i for _, t in half for i in t] for half in (method.batches[:3], method.batches[3:])
    )
    assert sorted(first) == sorted(second) == list(range(10))
    assert first != second
    assert method.batches[0][0] != method.batches[3][0]


def test_a_length_in_steps_may_end_inside_an_epoch():
    method = Recorder(Adapt(steps=7, batch_size=4), 30, 10)
    assert [row["step"] for row in train(method, "adapt", seed=0).history.rows] == [0, 3, 6, 7]
    assert len(method.batches) == 7


@pytest.mark.parametrize("sizes, steps", [((30, 10), 6), ((10, 30), 16), ((10, 50), 20)])
def test_a_limit_on_passes_shortens_the_run_of_a_small_target_only(sizes, steps):
    method = Recorder(Adapt(steps=20, most_passes=2, batch_size=4), *sizes)
    train(method, "adapt", seed=0)
    assert len(method.batches) == steps
    assert method.schedule.for_sizes(*sizes).learning_rate == 1e-4 * (steps / 20)


def test_the_papers_protocol_has_the_expected_steps():
    sizes = 60000, 7291, 73257
    assert sum(Pretrain().length(size)[1] for size in sizes) == 56320
    assert [Adapt().length(size)[1] for size in sizes[:2]] == [45000, 5550]


class InterruptedOnce(store.FolderCheckpoints):
    """Saves and stops at one step. Every step that it sees must be new."""

    def __init__(self, folder, at):
        super().__init__(folder)
        self.at, self.seen = at, []

    def offer(self, method, share_done):
        if len(self.seen) == self.at:
            self.saved_at, self.at = -math.inf, None
            super().offer(method, share_done)
            raise KeyboardInterrupt
        assert share_done not in self.seen
        self.seen.append(share_done)


@pytest.mark.parametrize("step", [0, 3, 5])
@pytest.mark.parametrize("encoder", ["lenet", "lenet-batch-norm"])
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, encoder, step):
    checkpoints = InterruptedOnce(tmp_path, step)
    with pytest.raises(KeyboardInterrupt):
        both_stages(encoder=encoder, checkpoints=checkpoints)
    resumed = both_stages(encoder=encoder, checkpoints=checkpoints)
    unbroken = both_stages(encoder=encoder)
    assert same_weights(resumed, unbroken)
    assert resumed.history.rows == unbroken.history.rows


def test_other_class_counts_and_image_formats_train_and_survive_saving(tmp_path):
    source = blobs(60, seed=0, classes=3, size=21, channels=3)
    base = addalib.pretrain(source, Pretrain(epochs=15, batch_size=20))
    assert addalib.evaluate(base, source).accuracy > 0.9
    adapted = addalib.adapt(base, source, source.images[::-1], Adapt(steps=2))
    addalib.save_model(adapted, tmp_path / "model.safetensors")
    loaded = addalib.load_model(tmp_path / "model.safetensors")
    assert same_weights(loaded, deepcopy(adapted).cpu())
    assert (loaded.classes, loaded.image, loaded.history) == (
        source.classes,
        adapted.image,
        adapted.history,
    )


def test_a_damaged_model_is_named(tmp_path):
    path = tmp_path / "model.safetensors"
    addalib.save_model(both_stages(), path)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(AddalibError, match=r"model\.safetensors is damaged"):
        addalib.load_model(path)


def test_a_diverged_loss_stops_training():
    with pytest.raises(AddalibError, match=r"Lower pretrain\.learning_rate"):
        addalib.pretrain(SOURCE, Pretrain(learning_rate=1e30, **SHORT))


def test_a_missing_device_is_named():
    with pytest.raises(AddalibError, match=r"compute\.device is cuda:99"):
        addalib.pretrain(SOURCE, compute=Compute(device="cuda:99"))


def test_scoring_in_training_mode_is_repeatable_and_leaves_the_model_alone():
    model = both_stages(encoder="lenet-batch-norm")
    before = deepcopy(model)
    first, second = (addalib.evaluate(model, TARGET, "training").probabilities for _ in range(2))
    assert np.array_equal(first, second)
    assert not np.allclose(first, addalib.evaluate(model, TARGET).probabilities, atol=0.01)
    assert same_weights(model, before)


def test_ordinary_scoring_does_not_depend_on_the_other_images():
    model = both_stages(encoder="lenet-batch-norm")
    alone, together = (
        addalib.evaluate(model, split).probabilities[0] for split in (TARGET[:1], TARGET)
    )
    np.testing.assert_allclose(alone, together, atol=1e-5)


def test_the_progress_bar_counts_the_epochs_that_were_asked_for(monkeypatch):
    shown = StringIO()
    monkeypatch.setattr("addalib.loop.progress", partial(tqdm, file=shown, disable=False))
    model = addalib.pretrain(blobs(40, seed=0), Pretrain(epochs=3))
    assert "| 3/3 " in shown.getvalue()
    assert [row["epoch"] for row in model.history.rows] == [0, 1, 2, 3]
