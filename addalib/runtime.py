"""Device, precision, threads and random streams."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import torch

from addalib.errors import AddalibError
from addalib.files import digest
from addalib.settings import Compute

MOST_THREADS = 8  # a step is too small to share among more


def on_all_cores(compute: Compute) -> Compute:
    """For a run that has the machine to itself, unless it names its threads."""
    if "threads" in compute.model_fields_set:
        return compute
    return compute.model_copy(update={"threads": min(torch.get_num_threads(), MOST_THREADS)})


def choose_device(compute: Compute) -> torch.device:
    present = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    present = ["cuda", *present] if torch.cuda.is_available() else []
    present += ["mps", "cpu"] if torch.backends.mps.is_available() else ["cpu"]
    if compute.device == "auto":
        return torch.device(next(name for name in present if not _fault(name)))
    if compute.device not in present:
        raise AddalibError(
            f"compute.device is {compute.device}, but this machine has only {', '.join(present)}."
        )
    if fault := _fault(compute.device):
        raise AddalibError(f"compute.device is {compute.device}, but {fault}.")
    return torch.device(compute.device)


@cache
def _fault(device: str) -> str:
    """Why a device that is present cannot be used, if it cannot."""
    try:
        torch.ones(1, device=device).add(1).item()
    except RuntimeError as error:
        if "out of memory" in str(error):  # says nothing of the card, and must not change results
            raise
        return f"this build of torch cannot run on it ({str(error).splitlines()[0]})"
    return ""


def choose_precision(compute: Compute) -> str:
    """Emulated bfloat16 is slower than float32, so `auto` takes it only where it is native."""
    if compute.precision != "auto":
        return compute.precision
    device = choose_device(compute)
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return "bfloat16" if native else "float32"


@contextmanager
def computing(compute: Compute) -> Iterator[torch.device]:
    """Apply the settings for the length of a block."""
    device, threads = choose_device(compute), torch.get_num_threads()
    mixed = choose_precision(compute) == "bfloat16"
    torch.set_num_threads(compute.threads)
    try:
        # The cache of cast weights would go stale at each update.
        with (
            exactly(device),
            torch.autocast(device.type, torch.bfloat16, enabled=mixed, cache_enabled=False),
        ):
            yield device
    finally:
        torch.set_num_threads(threads)


@contextmanager
def exactly(device: torch.device) -> Iterator[None]:
    """By default cuDNN sums in any order, and rounds float32 to ten bits."""
    cudnn: Any = torch.backends.cudnn
    # Once anyone has set `fp32_precision`, touching the older `allow_tf32` raises.
    flags = [
        (cudnn.conv, "fp32_precision", "ieee"),
        (cudnn, "deterministic", True),
        (cudnn, "benchmark", False),
    ]
    with ExitStack() as restore:
        for owner, name, value in flags if device.type == "cuda" else ():
            restore.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)
        yield


@contextmanager
def random_stream(device: torch.device, *name: int | str) -> Iterator[None]:
    """Draw from the stream of this name, and leave the caller's random state as it was."""
    seed, states = int(digest(*name), 16), random_state(device)
    torch.default_generator.manual_seed(seed)  # torch.manual_seed would reseed every device
    if device.type == "cuda":
        with torch.cuda.device(device):
            torch.cuda.manual_seed(seed)
    elif device.type == "mps":
        torch.mps.manual_seed(seed)
    try:
        yield
    finally:
        set_random_state(device, states)


def random_state(device: torch.device) -> list[torch.Tensor]:
    """The CPU's, and then the accelerator's."""
    others = [] if device.type == "cpu" else [torch.get_device_module(device).get_rng_state(device)]
    return [torch.get_rng_state(), *others]


def set_random_state(device: torch.device, states: list[torch.Tensor]) -> None:
    torch.set_rng_state(states[0])
    if device.type != "cpu" and states[1:]:
        torch.get_device_module(device).set_rng_state(states[1], device)
