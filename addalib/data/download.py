"""Fetch a data file that is missing."""

import logging
import os
from pathlib import Path

import pooch

from addalib.data.catalogue import DataFile
from addalib.errors import AddalibError
from addalib.progress import progress

TIMEOUT_SECONDS = 30


def download(file: DataFile, folder: Path) -> Path:
    """Pooch writes to a temporary name and renames it only once the checksum agrees."""
    path = folder / file.path
    present = next(parent for parent in path.parents if parent.exists())
    if not os.access(present, os.W_OK):
        raise AddalibError(
            f"{path} is missing, and {present} is read-only. Choose another --data, or have "
            f"{file.url} put there."
        )
    pooch.get_logger().setLevel(logging.WARNING)
    bar = progress(desc=path.name, total=1, unit="B", unit_scale=True, delay=1, leave=False)
    downloader = pooch.HTTPDownloader(progressbar=bar, timeout=TIMEOUT_SECONDS)
    try:
        pooch.retrieve(file.url, f"md5:{file.md5}", path.name, path.parent, downloader=downloader)
    except (OSError, ValueError) as error:
        raise AddalibError(
            f"Could not download {path.name} from {file.url}\n  {error}\n"
            f"Fetch it by other means and put it in {path.parent}"
        ) from error
    path.chmod(path.parent.stat().st_mode & 0o664)  # pooch's file is readable by its owner alone
    return path
