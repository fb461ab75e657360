"""The one training loop. It owns batches, progress and checkpoints; a method supplies the step."""

import math
import time
from collections.abc import Callable, Generator
from contextlib import closing
from itertools import chain, islice
from typing import Protocol

import torch

from addalib.errors import AddalibError
from addalib.methods.base import Method
from addalib.models import Model
from addalib.parts import Part
from addalib.progress import progress
from addalib.runtime import random_stream, set_random_state
from addalib.speed.replay import Replay, Step

Observer = Callable[[Model], dict[str, float]]


class Checkpoints(Protocol):
    def restore(self, method: Method) -> None:
        """Bring the method to its last saved step, if there is one."""

    def offer(self, method: Method, share_done: float) -> None:
        """A step is about to start: save the method if that is due."""


def train(
    method: Method,
    stage: str,
    seed: int,
    observer: Observer | None = None,
    checkpoints: Checkpoints | None = None,
    interruptible: bool = False,
) -> Model:
    if checkpoints:
        checkpoints.restore(method)
    history = method.model.history
    started = time.perf_counter() - history.seconds
    try:
        with closing(_steps(method, stage, seed, observer)) as steps:
            for share_done in steps:
                history.seconds = time.perf_counter() - started
                if checkpoints:
                    checkpoints.offer(method, share_done)
    except KeyboardInterrupt:
        if not interruptible:
            raise
        print(f"Stopped in epoch {len(history.rows)}. The model is as far as it got.")
    result = (method.selection or method).result()
    history.seconds = time.perf_counter() - started
    result.history = history
    return result.eval()


def _steps(method: Method, stage: str, seed: int, observer: Observer | None) -> Generator[float]:
    """Yields before each step. Each epoch has a random stream of its own."""
    rows, device = method.model.history.rows, method.model.device
    # A user's code is recorded only if it says so itself: a subclass may read more than tensors.
    built_in = not isinstance(method.model.encoder_name, Part)
    replays = vars(type(method)).get("replayable") and built_in and device.type == "cuda"
    update = Replay(method) if replays else method.step
    per_epoch, steps = method.schedule.length(*method.sizes)
    epochs = math.ceil(steps / per_epoch)
    counted = progress(range(len(rows) or 1, epochs + 1), stage, unit="epoch", mininterval=2)
    # Epoch 0 trains nothing: it shows the observer the start.
    for epoch in counted if rows else chain([0], counted):
        end = min(epoch * per_epoch, steps)
        row: dict[str, float] = {"epoch": epoch, "step": end}
        with random_stream(device, seed, stage, epoch):
            if epoch:
                numbers = range((epoch - 1) * per_epoch, end)
                row |= yield from _run_epoch(method, update, numbers, steps)
            if not all(map(math.isfinite, row.values())):
                raise AddalibError(
                    f"The loss is no longer a number in epoch {epoch} of {stage}. "
                    f"Lower {stage}.learning_rate."
                )
            observed = _is_observed(epoch, epochs, method.schedule.observations)
            if method.selection and observed:
                row |= method.selection.consider(method.result())
            if observer and observed:
                row |= observer(method.result())  # a copy: no side effects
        rows.append(row)


def _run_epoch(
    method: Method, update: Step, steps: range, last: int
) -> Generator[float, None, dict[str, float]]:
    """Every domain is reshuffled, and the last partial batch is kept."""
    device, size, values = method.model.device, method.schedule.batch_size, method.epoch_so_far
    orders = [torch.randperm(count).to(device).split(size) for count in method.sizes]
    done = max(map(len, values.values()), default=0)
    if done:  # resumed within the epoch
        set_random_state(device, method.resumed_random_state)
    for step, *batches in islice(zip(steps, *orders, strict=False), done, None):
        yield step / last
        method.advance((step + 0.5) / last)
        for name, value in update(tuple(batches)).items():
            values.setdefault(name, []).append(torch.as_tensor(value).detach())
    method.epoch_so_far = {}
    # Read once an epoch: reading at each step would make a GPU wait.
    return {name: torch.stack(series).float().mean().item() for name, series in values.items()}


def _is_observed(epoch: int, epochs: int, count: int) -> bool:
    """Dense at first, where most happens; then about so many times in all."""
    return epoch <= count // 3 or epoch == epochs or epoch % math.ceil(epochs / count) == 0
