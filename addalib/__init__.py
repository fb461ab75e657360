"""Adversarial Discriminative Domain Adaptation (ADDA) for digits.

usps, mnist = addalib.load_domain("usps"), addalib.load_domain("mnist")
base = addalib.pretrain(usps.train)
adapted = addalib.adapt(base, usps.train, mnist.train.images)
addalib.evaluate(adapted, mnist.test)
"""

from importlib import import_module
from typing import Any

# Imported on first use: torch takes seconds, and the command line does without it.
_HOMES = {
    "AddalibError": "errors",
    "Adapt": "settings",
    "Compute": "settings",
    "ImageFormat": "settings",
    "Pretrain": "settings",
    "Randomization": "settings",
    "Split": "data.domain",
    "load_domain": "data.cache",
    "as_domain": "data.own",
    "best_recipe": "workflow.own_run",
    "predict": "prediction",
    "explore": "explorers.chooser",
    "pretrain": "training",
    "adapt": "training",
    "evaluate": "evaluation",
    "save_model": "store",
    "load_model": "store",
    "Run": "jobs",
}
__all__ = [*_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'addalib' has no attribute {name!r}")
    return getattr(import_module(f"addalib.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
