"""Frozen pretrained networks from timm. Here are their names, such as `timm:resnet18@160`."""

import re

PREFIX = "timm:"
# No slash or second colon, with which timm would take a name for an address or a folder.
_NAME = re.compile(rf"{PREFIX}(?P<model>\w+(\.\w[\w-]*)?)(@(?P<side>[1-9]\d\d?\d?))?", re.ASCII)


def is_backbone(name: object) -> bool:
    return isinstance(name, str) and name.startswith(PREFIX)


def parts_of(name: str) -> tuple[str, int | None]:
    """timm's name of the model, and the side of its input if that is not the model's own."""
    if not (found := _NAME.fullmatch(name)):
        raise ValueError("should look like timm:resnet18, or timm:resnet18@160 for 160 pixels")
    return found["model"], int(found["side"]) if found["side"] else None


def checked_name(name: str) -> str:
    parts_of(name)
    return name
