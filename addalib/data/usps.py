"""USPS exists in two versions, and each follows from the other.

The original is sharp, and has three decimals. LIBSVM's files, which torchvision downloads, hold it
blurred by a Gaussian. Their six decimals are enough to undo that exactly.
"""

import numpy as np

SHARP_FINGERPRINT = "60838b926c7f"  # at 28 pixels in grey

_OFFSETS = np.subtract.outer(range(16), range(16))
_WEIGHTS = np.exp(-0.5 * (_OFFSETS / 0.75) ** 2) * (abs(_OFFSETS) <= 3)
_BLUR = _WEIGHTS / _WEIGHTS[8].sum()  # a middle row: beyond the edge is background


def sharp(pixels: np.ndarray) -> np.ndarray:
    """Of images from -1 to 1, in either version. Undoing a blur that they lack leaves the range."""
    restored = _filtered(pixels, np.linalg.inv(_BLUR)).round(3)
    return restored if (abs(restored) <= 1).all() else pixels


def blurred(pixels: np.ndarray) -> np.ndarray:
    return _filtered(sharp(pixels), _BLUR).round(6)


VERSIONS = {"sharp": sharp, "blurred": blurred}


def _filtered(pixels: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return matrix @ (pixels + 1) @ matrix.T - 1
