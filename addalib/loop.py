"""The one training loop. It owns batches, progress and checkpoints; a method supplies the step."""

import math
import time
from collections.abc import Callable
from typing import Protocol

import torch
from torch import Tensor
from tqdm import tqdm

from addalib.errors import AddalibError
from addalib.methods.base import Method
from addalib.models import Model
from addalib.runtime import random_stream

Observer = Callable[[Model], dict[str, float]]


class Checkpoints(Protocol):
    def restore(self, method: Method) -> None:
        """Bring the method to its last saved epoch, if there is one."""

    def offer(self, method: Method, share_done: float) -> None:
        """An epoch has ended: save the method if that is due."""


def train(
    method: Method,
    stage: str,
    seed: int,
    observer: Observer | None = None,
    checkpoints: Checkpoints | None = None,
) -> Model:
    """Each epoch has a random stream of its own, so a resumed run equals an unbroken one."""
    model = method.model
    per_epoch, steps = method.schedule.length(min(method.sizes))
    epochs = math.ceil(steps / per_epoch)
    if checkpoints:
        checkpoints.restore(method)
    history = model.history
    first = len(history.rows)  # epoch 0 trains nothing: it shows the observer the start
    for epoch in tqdm(range(first, epochs + 1), stage, unit="epoch", mininterval=2):
        started = time.perf_counter()
        step = min(epoch * per_epoch, steps)
        row: dict[str, float] = {"epoch": epoch, "step": step}
        with random_stream(model.device, seed, stage, epoch):
            if epoch:
                row |= _run_epoch(method, range((epoch - 1) * per_epoch, step), steps)
            if not all(map(math.isfinite, row.values())):
                raise AddalibError(
                    f"The loss is no longer a number in epoch {epoch} of {stage}. "
                    f"Lower {stage}.learning_rate."
                )
            if _is_observed(epoch, epochs):
                if method.selection:
                    row |= method.selection.consider(method.result())
                if observer:
                    row |= observer(method.result())  # a copy: no side effects
        history.rows.append(row)
        history.seconds += time.perf_counter() - started
        if checkpoints:
            checkpoints.offer(method, step / max(steps, 1))
    result = (method.selection or method).result()
    result.history = history
    return result.eval()


def _run_epoch(method: Method, steps: range, last: int) -> dict[str, float]:
    """Every domain is reshuffled, and the last partial batch is kept."""
    device, size = method.model.device, method.schedule.batch_size
    orders = [torch.randperm(count).to(device).split(size) for count in method.sizes]
    values: dict[str, list[Tensor]] = {}
    for step, *batches in zip(steps, *orders, strict=False):
        method.advance((step + 0.5) / last)
        for name, value in method.step(tuple(batches)).items():
            values.setdefault(name, []).append(value.detach())
    # Read once an epoch: reading at each step would make a GPU wait.
    return {name: torch.stack(series).mean().item() for name, series in values.items()}


def _is_observed(epoch: int, epochs: int) -> bool:
    """Dense at first, where most happens; then about thirty times in all."""
    return epoch <= 10 or epoch == epochs or epoch % math.ceil(epochs / 30) == 0
