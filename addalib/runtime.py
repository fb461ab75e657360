"""Device, precision, threads and random streams."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import torch

from addalib.errors import AddalibError
from addalib.files import digest
from addalib.settings import Compute


def choose_device(compute: Compute) -> torch.device:
    present = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    present = ["cuda", *present] if torch.cuda.is_available() else []
    present += ["mps", "cpu"] if torch.backends.mps.is_available() else ["cpu"]
    if compute.device not in ("auto", *present):
        raise AddalibError(
            f"compute.device is {compute.device}, but this machine has only {', '.join(present)}."
        )
    return torch.device(present[0] if compute.device == "auto" else compute.device)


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


def exactly(device: torch.device) -> AbstractContextManager:
    """By default cuDNN sums in any order, and rounds float32 to ten bits."""
    if device.type != "cuda":
        return nullcontext()
    return torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False)


@contextmanager
def random_stream(device: torch.device, *name: int | str) -> Iterator[None]:
    """Draw from the stream of this name, and leave the caller's random state as it was."""
    accelerators = [] if device.type == "cpu" else [device]
    with torch.random.fork_rng(accelerators, device_type=device.type):
        torch.manual_seed(int(digest(*name), 16))
        yield


def random_state(device: torch.device) -> list[torch.Tensor]:
    """The CPU's, and then the accelerator's."""
    others = [] if device.type == "cpu" else [torch.get_device_module(device).get_rng_state(device)]
    return [torch.get_rng_state(), *others]


def set_random_state(device: torch.device, states: list[torch.Tensor]) -> None:
    torch.set_rng_state(states[0])
    if device.type != "cpu" and states[1:]:
        torch.get_device_module(device).set_rng_state(states[1], device)
