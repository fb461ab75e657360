"""Where a model looks: Grad-CAM (Selvaraju et al. 2017) on the last convolution."""

from copy import deepcopy

import numpy as np
import torch
from captum.attr import LayerGradCam
from torch import nn

from addalib.models import Model, to_pixels


def grad_cam(model: Model, images: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """For each image, a map of the evidence for its answer. 8x8 for images of 28 pixels."""
    model = deepcopy(model).cpu().eval()
    # The same function in torch's own layers, as the fused one never holds the rectified maps.
    layers, rectified = model.encoder.convolutions, nn.ReLU()
    layers[-1] = nn.Sequential(layers[-1].get_submodule("conv"), rectified, nn.MaxPool2d(2))
    method = LayerGradCam(model, rectified)
    batches = zip(torch.tensor(images).split(200), torch.tensor(answers).split(200), strict=True)
    maps = [method.attribute(to_pixels(x), y, relu_attributions=True).detach() for x, y in batches]
    return torch.cat(maps)[:, 0].numpy()


def side_share(maps: np.ndarray) -> float | None:
    """The mean share of weight in the left and right quarters, where neighbouring digits are.

    An even spread gives 0.5. Maps with no weight at all are left out.
    """
    columns = maps.sum(1)[maps.any((1, 2))]
    quarter = max(1, maps.shape[2] // 4)
    sides = columns[:, :quarter].sum(1) + columns[:, -quarter:].sum(1)
    return float((sides / columns.sum(1)).mean()) if len(columns) else None
