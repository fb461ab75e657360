"""Which changes to an image keep its class. The source's own labels decide.

A small network learns the unchanged source. A change does harm if changed images then lie among
the unchanged ones of another class, as a turned 1 does if slant tells the classes apart.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from addalib.data.domain import Split
from addalib.evaluation import infer
from addalib.methods.self_training import Distortion
from addalib.models import Model
from addalib.randomization import Images
from addalib.runtime import random_stream
from addalib.settings import Compute, Pretrain, Randomization
from addalib.training import pretrain

MOST_HARM = 0.1
GREY = "grey"  # the one change that is no randomization: dropping the colours
_PROBE = Pretrain(steps=120, batch_size=64, learning_rate=0.004, one_cycle=True)
_NEIGHBOURS = 5


def probe(source: Split, compute: Compute = Compute()) -> Model:
    """Half of its images are grey, so that it does not lean on colours that it can spare."""
    mixed = np.array(source.images)
    mixed[::2] = _grey(mixed[::2])
    split = Split(mixed, source.labels, source.classes)
    return pretrain(split, _PROBE, encoder="convnet", compute=compute)


def unsafe_changes(probe: Model, source: Split) -> list[str]:
    """Names of randomizations, and `grey` if the source has colours that its classes need."""
    return [name for name, harm in harms(probe, source).items() if harm > MOST_HARM]


def harms(probe: Model, source: Split) -> dict[str, float]:
    """For each change, how much it raises one class's share of neighbours from other classes."""
    source = source[np.unique(source.first_copies())]
    sample = source.sample(min(2000, max(400, 40 * len(source.classes))))
    labels, clean = torch.tensor(sample.labels), _features(probe, sample.images)
    grey = _features(probe, _grey(sample.images))
    strangers = {GREY: _strangers(grey, grey, labels)}
    for name, images in _changed(sample.images).items():
        strangers[name] = _strangers(clean, torch.cat([clean, _features(probe, images)]), labels)
    usual, sizes = _strangers(clean, clean, labels), labels.bincount() + 10  # few images say little
    return {k: float((labels.bincount(v - usual) / sizes).max()) for k, v in strangers.items()}


def _changed(images: np.ndarray) -> dict[str, np.ndarray]:
    """Each randomization alone, at the strongest that the recipe uses."""
    defaults = Randomization().model_dump(exclude={"share"})
    off, changed = dict.fromkeys(defaults, 0.0), {}
    for name, limit in defaults.items():
        settings = Randomization(**off | {name: max(limit, getattr(Distortion(), name))})
        with random_stream(torch.device("cpu"), "screening"):
            pixels = Images(torch.tensor(images), settings)(torch.arange(len(images)))
        changed[name] = (255 * pixels.permute(0, 2, 3, 1)).round().byte().numpy()
    return changed


def _grey(images: np.ndarray) -> np.ndarray:
    weights = np.array([0.299, 0.587, 0.114] if images.shape[3] == 3 else [1])  # as in Pillow
    return (images @ weights).round().astype(np.uint8)[..., None].repeat(images.shape[3], 3)


def _features(probe: Model, images: np.ndarray) -> Tensor:
    return normalize(torch.from_numpy(infer(probe, images)[0]))


def _strangers(queries: Tensor, pool: Tensor, labels: Tensor) -> Tensor:
    """The pool holds one or more copies of the queries' images, and an image's own do not count."""
    owners = torch.arange(len(pool)) % len(queries)
    likeness = (queries @ pool.T).masked_fill(owners == torch.arange(len(queries))[:, None], -2)
    nearest = likeness.topk(min(_NEIGHBOURS, len(queries) - 1)).indices
    return (labels[owners[nearest]] != labels[:, None]).float().mean(1)
