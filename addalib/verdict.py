"""Which model to deliver, and how far to trust it, without one label of the target.

Adaptation draws images of one class together, even where it then gives them the wrong name. The
base model knows the names, but errs on single images. So the *second opinion* on an image is the
base model's mean answer on its neighbours among the adapted model's features.
"""

from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from pydantic import BaseModel

from addalib.data.pixels import as_images
from addalib.evaluation import infer
from addalib.models import Model
from addalib.signals import estimate_statistics, neighbours_mean

SAMPLE = 2000
NEIGHBOURS = 10
MARGIN = 0.03  # by which the second opinion must prefer the base model
# In an uneven target only the base model holds the names in place. If more than this share of its
# answers is overturned, it may be mostly wrong, and the second opinion must be all but unanimous.
MOST_OVERTURNED, UNANIMOUS = 1 / 3, 0.9
# Fitted to one run of the trials' development set, by `python -m benchmarks.trials fit`.
ESTIMATE = {
    "base": {"constant": -0.07, "agreement": 1.02},
    "adapted": {"constant": 0.04, "support": 0.94},
}


Finding = Literal["no harm", "harm", "doubt"]


class Evidence(BaseModel):
    """About one model, on the target. Each runs from 0 to 1."""

    support: float  # the share of its answers that the second opinion shares
    agreement: float  # and that the other model shares
    estimate: float  # of its accuracy
    temperature: float  # with which its mean confidence is that estimate


class Verdict(BaseModel):
    found: Finding
    evidence: dict[str, Evidence]

    @property
    def delivered(self) -> str:
        return "adapted" if self.found == "no harm" else "base"


class Judged(NamedTuple):
    """Both models are copies, whose confidence is roughly their chance of being right."""

    verdict: Verdict
    models: dict[str, Model]

    @property
    def model(self) -> Model:
        return self.models[self.verdict.delivered]


def judge(base: Model, adapted: Model, target_images: Any) -> Judged:
    images = as_images(target_images, base.image, "The target")
    images = images[np.random.default_rng(0).permutation(len(images))[:SAMPLE]]
    models = {"base": base.copy(), "adapted": adapted.copy()}
    for model in models.values():
        model.temperature = 1.0
    (_, before), (features, after) = (infer(model, images) for model in models.values())
    evenness = adapted.history.rows[-1].get("evenness", 0.0)
    opinion = _second_opinion(models["base"], images, features, evenness)
    evidence = {}
    for name, chances in {"base": before, "adapted": after}.items():
        signals = {
            "support": float((chances.argmax(1) == opinion).mean()),
            "agreement": float((before.argmax(1) == after.argmax(1)).mean()),
        }
        estimate = sum(weight * signals.get(key, 1) for key, weight in ESTIMATE[name].items())
        estimate = float(np.clip(estimate, 1 / chances.shape[1], 0.99))
        models[name].temperature = temperature = _temperature(chances, estimate)
        evidence[name] = Evidence(**signals, estimate=estimate, temperature=temperature)
    new = evidence["adapted"]
    found: Finding = "no harm"
    if evidence["base"].support > new.support + MARGIN:
        found = "harm"
    elif (1 - evenness) * (1 - new.agreement) > MOST_OVERTURNED and new.support < UNANIMOUS:
        found = "doubt"
    return Judged(Verdict(found=found, evidence=evidence), models)


def _second_opinion(
    base: Model, images: np.ndarray, features: np.ndarray, evenness: float
) -> np.ndarray:
    """As far as the classes seem even, the base model gets the target's batch-norm statistics.
    As far as they do not, it allows for their shares (Saerens et al. 2002)."""
    model = base.copy()
    estimate_statistics(model, torch.tensor(base.inputs(images)).to(base.device), base, evenness)
    chances = torch.tensor(infer(model, images)[1])
    near = neighbours_mean(torch.tensor(features), chances, NEIGHBOURS).numpy()
    shares = np.ones(near.shape[1])
    for _ in range(50):
        weighted = near * shares + 1e-30
        shares = (weighted / weighted.sum(1, keepdims=True)).mean(0)
    return (near * (evenness / len(shares) + (1 - evenness) * shares)).argmax(1)


def _temperature(chances: np.ndarray, confidence: float) -> float:
    candidates, logits = np.geomspace(0.1, 20, 150), torch.tensor(chances).clamp(min=1e-30).log()
    means = np.array([(logits / value).softmax(1).amax(1).mean().item() for value in candidates])
    return float(candidates[np.abs(means - confidence).argmin()])
