"""The notebooks and experiments that come with addalib, and a project's own copies of them."""

import re
from collections.abc import Iterator
from pathlib import Path

from addalib import files

_PACKAGE = Path(__file__).parent.parent


def packaged(folder: str) -> Path:
    """`notebooks` or `params`: inside an installed package, beside it in a checkout."""
    return _PACKAGE / folder if (_PACKAGE / folder).is_dir() else _PACKAGE.parent / folder


def shipped_file(folder: str, name: str) -> Path:
    """The project's own copy of a notebook or an experiment goes before the packaged one."""
    own = files.project_folder() / folder / name
    return own if own.is_file() else packaged(folder) / name


def copy_into(folder: Path, refresh: bool) -> Iterator[str]:
    """Says what it did with each file."""
    for part, pattern in {"notebooks": "*.ipynb", "params": "**/*.yaml"}.items():
        for original in sorted(packaged(part).glob(pattern)):
            copy = folder / part / original.relative_to(packaged(part))
            if copy.exists() and not (refresh and part == "notebooks"):
                yield f"kept your {copy}"
                continue
            backup = folder / part / "earlier" / copy.name
            moves = copy.exists() and copy.read_bytes() != original.read_bytes()
            files.write(copy, original.read_bytes(), backup)
            yield f"wrote {copy}" + f" (yours is now {backup})" * moves


def refresh_notice(folder: Path | None = None) -> str:
    """Empty, unless the project's notebooks import modules that only addalib 0.1 had."""
    folder = folder or files.project_folder()
    old = [
        path.name
        for path in sorted(folder.glob("notebooks/0[0-4]_*.ipynb"))
        if (packaged("notebooks") / path.name).exists()
        and re.search(rb"from addalib\.(reporting|stages|analysis)\b", path.read_bytes())
    ]
    return bool(old) * (
        f"{', '.join(old)} in {folder / 'notebooks'} came from an older addalib, and cannot run. "
        f"In {folder}, run `addalib init --refresh .` It keeps your copies in notebooks/earlier/."
    )
