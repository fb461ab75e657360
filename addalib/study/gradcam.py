"""Where a model looks: Grad-CAM (Selvaraju et al. 2017) on a late convolution."""

import numpy as np
import torch
from captum.attr import LayerGradCam

from addalib.models import Model, to_pixels


def grad_cam(model: Model, images: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """For each image, a map of the evidence for its answer. LeNet's is 8x8 at 28 pixels.

    An encoder without convolutions gets empty maps.
    """
    model = model.copy().cpu().eval().requires_grad_(True)
    if not (layer := model.encoder.attention_layer()) or not len(images):
        return np.zeros((len(images), 1, 1), np.float32)
    method = LayerGradCam(model, layer)
    batches = zip(torch.tensor(images).split(200), torch.tensor(answers).split(200), strict=True)
    maps = [method.attribute(to_pixels(x), y, relu_attributions=True).detach() for x, y in batches]
    return torch.cat(maps)[:, 0].numpy()


def side_share(maps: np.ndarray) -> float | None:
    """The mean share of weight in the left and right quarters, where neighbouring digits are.

    An even spread gives 0.5. Maps with no weight at all are left out.
    """
    columns = maps.sum(1)[maps.any((1, 2))]
    outer = (maps.shape[2] / 4 - np.arange(maps.shape[2])).clip(0, 1)  # a column may be in part
    sides = columns @ (outer + outer[::-1])
    return float((sides / columns.sum(1)).mean()) if len(columns) else None
