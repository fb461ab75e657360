"""What the published results rest on.

If one of these fails, the same settings now train another model. Undo that, or raise
`TRAINING_VERSION`, add its values here, and run everything in figures/ again. For a single
method, raise its entry in `REVISIONS` and run its recipes again.
"""

import pytest
import torch
from conftest import blobs

import addalib
from addalib import Adapt, Compute, Pretrain
from addalib.jobs import TRAINING_VERSION
from addalib.settings import Recipe

LOSSES = {
    1: {
        "lenet": [2.29463, 2.22475, 2.12623, 0.69845, 0.698, 0.70219, 0.66754, 0.70507, 0.64254],
        "lenet-batch-norm": [
            2.20345,
            1.45892,
            0.82324,
            0.68461,
            0.80477,
            0.69071,
            0.79686,
            0.69269,
            0.8122,
        ],
    }
}
LAST_LOSSES = {
    1: {
        "dann": [2.29155, 2.8948],
        "aae": [2.29155, 4.1099],
        "sfa": [2.35099, 0],
        "randomized-source": [2.28685, 1.40161],
        "randomized-target": [2.29155, 1.40574],
        "best": [2.47599, 2.33428],
    }
}  # of each stage, summed
DEFAULTS = {
    1: {
        "pretrain": {"epochs": 80, "learning_rate": 1e-3, "batch_size": 200, "betas": (0.9, 0.999)},
        "adapt": {"epochs": 150, "learning_rate": 1e-4, "batch_size": 200, "betas": (0.9, 0.999)},
    }
}


needs_mkl = pytest.mark.skipif(
    not torch.backends.mkl.is_available(), reason="dropout draws differ without MKL"
)


@needs_mkl
@pytest.mark.parametrize("encoder", ["lenet", "lenet-batch-norm"])
def test_a_short_run_has_the_pinned_losses(encoder):
    compute = Compute(device="cpu", precision="float32")
    source, target = blobs(90, seed=0), blobs(70, seed=1, brightness=60)
    base = addalib.pretrain(
        source, Pretrain(epochs=3, batch_size=32), encoder=encoder, compute=compute
    )
    adapted = addalib.adapt(
        base, source, target.images, Adapt(epochs=3, batch_size=32), compute=compute
    )
    rows = base.history.rows + adapted.history.rows
    losses = [value for row in rows for name, value in row.items() if name.endswith("loss")]
    assert losses == pytest.approx(LOSSES[TRAINING_VERSION][encoder], rel=1e-3)


def last_losses(experiment, name):
    recipe = addalib.Run.open(experiment).experiment.recipes[name]
    first, second = (
        stage.model_copy(update={"steps": 3, "batch_size": 32})
        for stage in (recipe.pretrain, recipe.adapt)
    )
    source, target = blobs(90, seed=0), blobs(70, seed=1, brightness=60)
    source.images[:, :, :6] = source.images[:, :, -6:] = 0  # a plain background
    compute = Compute(device="cpu", precision="float32")
    base = addalib.pretrain(source, first, encoder=recipe.encoder, compute=compute)
    adapted = addalib.adapt(base, source, target.images, second, compute=compute)
    rows = base.history.rows[-1], adapted.history.rows[-1]
    return [sum(value for key, value in row.items() if key.endswith("loss")) for row in rows]


@needs_mkl
@pytest.mark.parametrize("name", LAST_LOSSES[TRAINING_VERSION])
def test_each_other_recipe_has_its_pinned_losses(name):
    found = last_losses("best" if name == "best" else "methods", name)
    assert found == pytest.approx(LAST_LOSSES[TRAINING_VERSION][name], rel=2e-3)


def test_the_defaults_that_job_hashes_leave_out_are_pinned():
    for stage, pinned in DEFAULTS[TRAINING_VERSION].items():
        assert Recipe().model_dump()[stage].items() >= pinned.items()
    assert addalib.Run.open("paper").experiment.recipes == {"adda": Recipe()}
