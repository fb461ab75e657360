"""Progress bars, and work on images that is shared among the cores."""

import os
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from tqdm import tqdm


def progress(*arguments: Any, **options: Any) -> tqdm:
    """Jupyter paints the error stream red, so there a bar goes to the ordinary output."""
    return tqdm(*arguments, file=sys.stdout if "ipykernel" in sys.modules else None, **options)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def side_by_side(work: Callable, items: Sequence[Any], size: int, title: str) -> Iterator[Any]:
    """What `work` returns for each batch of so many items, in order."""
    batches = [items[start : start + size] for start in range(0, len(items), size)]
    pool = ThreadPoolExecutor(cores())
    # The outer filter restores what the threads' own, which overlap, leave behind.
    with (
        warnings.catch_warnings(),
        progress(desc=title, total=len(items), unit=" images", delay=1, leave=False) as bar,
    ):
        try:
            for batch, result in zip(batches, pool.map(work, batches), strict=True):
                yield result
                bar.update(len(batch))
        finally:
            pool.shutdown(cancel_futures=True)
