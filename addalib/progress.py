"""Progress bars."""

import sys
from typing import Any

from tqdm import tqdm


def progress(*arguments: Any, **options: Any) -> tqdm:
    """Jupyter paints the error stream red, so there a bar goes to the ordinary output."""
    return tqdm(*arguments, file=sys.stdout if "ipykernel" in sys.modules else None, **options)
