"""Training methods. A new one takes a file here and a line in `settings.METHODS`."""

from importlib import import_module
from typing import Any


def method_named(name: str) -> Any:
    """`self-training` is the class SelfTraining in self_training.py, and so on."""
    words = ("no-adaptation" if name == "none" else name).split("-")
    module = import_module(f"addalib.methods.{'_'.join(words)}")
    return getattr(module, "".join(map(str.title, words)))
