"""The paper's protocol in everyday PyTorch: the yardstick for addalib's speed.

A DataLoader with per-image transforms, float32, default Adam and all cores. The target encoder
runs twice a step, as in the authors' code, but no gradient is computed that is not used.
"""

import time
from collections.abc import Callable, Iterable
from copy import deepcopy
from itertools import islice
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch.utils.data import DataLoader, Dataset
from torchvision import transforms

from addalib.data.catalogue import FILES
from addalib.data.readers import READERS

WARM_UP_STEPS = 3


class Digits(Dataset):
    """As torchvision's classes work, which refuse files without the official checksum."""

    def __init__(self, name: str, data: Path) -> None:
        paths = [file.find(data) for file in FILES[name]]
        images, self.labels = READERS[name](*paths[: len(paths) // 2])
        self.images = images.copy()  # contiguous, which favours this side
        self.transform = transforms.Compose(
            [transforms.Resize((28, 28)), transforms.Grayscale(), transforms.ToTensor()]
        )

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: int) -> tuple[Tensor, int]:
        return self.transform(Image.fromarray(self.images[index])), int(self.labels[index])


def lenet() -> nn.Sequential:
    return nn.Sequential(
        *(nn.Conv2d(1, 20, 5), nn.MaxPool2d(2), nn.ReLU()),
        *(nn.Conv2d(20, 50, 5), nn.Dropout2d(0.5), nn.MaxPool2d(2), nn.ReLU()),
        *(nn.Flatten(), nn.Linear(800, 500)),
    )


def time_pretraining(source: Digits, steps: int, device: str = "cpu") -> tuple[nn.Module, float]:
    """The encoder, and the seconds that a step takes."""
    encoder, classifier = lenet().to(device), nn.Linear(500, 10).to(device)
    optimizer = torch.optim.Adam([*encoder.parameters(), *classifier.parameters()], 1e-3)

    def step(images: Tensor, labels: Tensor) -> None:
        optimizer.zero_grad()
        cross_entropy(classifier(encoder(images.to(device))), labels.to(device)).backward()
        optimizer.step()

    return encoder, _seconds_per_step(step, _loader(source), steps)


def time_adaptation(
    encoder: nn.Module, source: Digits, target: Digits, steps: int, device: str = "cpu"
) -> float:
    target_encoder = deepcopy(encoder)
    discriminator = nn.Sequential(
        nn.Linear(500, 500), nn.ReLU(), nn.Linear(500, 500), nn.ReLU(), nn.Linear(500, 2)
    ).to(device)
    discriminator_optimizer = torch.optim.Adam(discriminator.parameters(), 1e-4)
    encoder_optimizer = torch.optim.Adam(target_encoder.parameters(), 1e-4)

    def step(source_batch: list[Tensor], target_batch: list[Tensor]) -> None:
        source_images, target_images = source_batch[0].to(device), target_batch[0].to(device)
        with torch.no_grad():
            features = torch.cat([encoder(source_images), target_encoder(target_images)])
        is_source = (torch.arange(len(features), device=device) < len(source_images)).long()
        discriminator_optimizer.zero_grad()
        cross_entropy(discriminator(features), is_source).backward()
        discriminator_optimizer.step()

        guesses = discriminator(target_encoder(target_images))
        loss = cross_entropy(guesses, torch.ones(len(guesses), dtype=torch.long, device=device))
        encoder_optimizer.zero_grad()
        loss.backward(inputs=list(target_encoder.parameters()))
        encoder_optimizer.step()

    return _seconds_per_step(step, zip(_loader(source), _loader(target), strict=False), steps)


def _loader(digits: Digits) -> DataLoader:
    return DataLoader(digits, batch_size=200, shuffle=True)


def _seconds_per_step(step: Callable[..., None], epoch: Iterable, steps: int) -> float:
    """Over so many steps, or one epoch if that is shorter."""
    ends = []
    for batch in islice(epoch, WARM_UP_STEPS + steps):
        step(*batch)
        ends.append(time.perf_counter())
    return (ends[-1] - ends[WARM_UP_STEPS - 1]) / (len(ends) - WARM_UP_STEPS)
