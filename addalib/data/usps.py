"""USPS exists in two versions, and each follows from the other.

The original is sharp, and has three decimals. LIBSVM's files, which torchvision downloads, hold it
blurred by a Gaussian. Their six decimals are enough to undo that exactly.
"""

import numpy as np

SHARP_FINGERPRINT = "60838b926c7f"  # at 28 pixels in grey


def sharp(pixels: np.ndarray) -> np.ndarray:
    """Of images from -1 to 1, in either version. Undoing a blur that they lack leaves the range."""
    restored = _filtered(pixels, np.linalg.inv(_blur())).round(3)
    return restored if (abs(restored) <= 1).all() else pixels


def blurred(pixels: np.ndarray) -> np.ndarray:
    return _filtered(sharp(pixels), _blur()).round(6)


VERSIONS = {"sharp": sharp, "blurred": blurred}


def _blur() -> np.ndarray:
    """Along one axis, as a matrix that can be inverted. Beyond the edge is background."""
    from scipy.ndimage import gaussian_filter1d  # slow to import, and seldom needed

    return gaussian_filter1d(np.eye(16), sigma=0.75, radius=3, mode="constant")


def _filtered(pixels: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return matrix @ (pixels + 1) @ matrix.T - 1
