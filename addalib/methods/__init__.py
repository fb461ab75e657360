"""Training methods. Each is a class with its settings and its update step, in a file of its own."""

from importlib import import_module
from typing import Any

from addalib.parts import Part

PRETRAINING_METHODS = ("supervised", "sfa")
METHODS = ("adda", "randomized-target", "dann", "aae", "self-training", "none")


def method_named(name: str) -> Any:
    """`self-training` is the class SelfTraining in self_training.py, and so on."""
    if isinstance(name, Part):
        return name.value
    words = ("no-adaptation" if name == "none" else name).split("-")
    module = import_module(f"addalib.methods.{'_'.join(words)}")
    return getattr(module, "".join(map(str.title, words)))


def revision_of(name: str) -> int | str:
    revision = method_named(name).revision
    return f"{revision}-{name.code}" if isinstance(name, Part) and name.code else revision
