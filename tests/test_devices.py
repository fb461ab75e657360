"""Choosing a device, on machines that are imitated here."""

import subprocess
import sys

import pytest
import torch

from addalib import AddalibError, Compute, runtime


@pytest.fixture
def machine(monkeypatch):
    def pretend(present, error=None):
        def ones(size, device):
            if error and device != "cpu":
                raise RuntimeError(error)
            return torch.zeros(size)

        monkeypatch.setattr(torch.cuda, "is_available", lambda: present == "cuda")
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: present == "mps")
        monkeypatch.setattr(torch, "ones", ones)
        runtime._fault.cache_clear()

    yield pretend
    runtime._fault.cache_clear()


@pytest.mark.parametrize("present", ["cuda", "mps"])
def test_auto_takes_only_a_device_that_works(machine, present):
    machine(present)
    assert runtime.choose_device(Compute()).type == present
    machine(present, error="no kernel image is available")
    assert runtime.choose_device(Compute()).type == "cpu"
    with pytest.raises(AddalibError, match="no kernel image"):
        runtime.choose_device(Compute(device=present))


def test_a_stream_on_the_cpu_reseeds_no_other_device(monkeypatch):
    seeded = []
    for module, name in ((torch.cuda, "manual_seed_all"), (torch.mps, "manual_seed")):
        monkeypatch.setattr(module, name, seeded.append)
    with runtime.random_stream(torch.device("cpu"), "name"):
        assert not seeded


def test_exact_arithmetic_after_the_user_has_asked_for_tf32():
    code = """
import torch
from addalib.runtime import exactly
torch.backends.fp32_precision = "tf32"
with exactly(torch.device("cuda")):
    print(torch.backends.cudnn.conv.fp32_precision)
print(torch.backends.cudnn.conv.fp32_precision)
"""
    assert subprocess.check_output([sys.executable, "-c", code]).split() == [b"ieee", b"tf32"]
