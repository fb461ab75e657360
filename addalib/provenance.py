"""The code and the machine behind a result. No paths or user names: this gets published."""

import json
import os
import platform
import subprocess
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import torch

_PACKAGES = ("addalib", "torch", "numba", "numpy", "scikit-learn", "pillow", "timm")


@cache  # the code that a process has imported does not change
def environment() -> dict[str, Any]:
    versions = {name: metadata.version(name) for name in _PACKAGES}
    return {
        "commit": _commit(),
        "versions": {"python": platform.python_version(), **versions},
        "hardware": hardware(),
    }


def hardware() -> str:
    name = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
    vectors = torch.backends.cpu.get_cpu_capability()
    gpu = f", {torch.cuda.get_device_name()}" if torch.cuda.is_available() else ""
    return f"{name} ({vectors}), {os.cpu_count()} cores, {platform.system()}{gpu}"


def _commit() -> str | None:
    checkout = Path(__file__).parent.parent
    if not (checkout / ".git").exists():
        installed_from = metadata.distribution("addalib").read_text("direct_url.json")
        return json.loads(installed_from or "{}").get("vcs_info", {}).get("commit_id")

    def git(arguments: str) -> str:
        return subprocess.run(
            f"git {arguments}", shell=True, cwd=checkout, capture_output=True, text=True
        ).stdout.strip()

    commit = git("rev-parse --verify --short=12 HEAD")
    return commit + "-modified" * bool(git("status --porcelain addalib")) if commit else None
