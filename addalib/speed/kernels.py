"""The CPU loops behind `ConvPool`. Arrays are (image, row, column, channel).

The forward loops note which corner of each 2x2 cell won, and the backward loop follows them.
They are shaped so that LLVM vectorises them: run `benchmarks/step_profile.py` after any edit.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np
from numpy import ndarray

SIZE = 5  # of a filter
_INACTIVE = 4  # in place of a winning corner (0 to 3), where ReLU lets nothing through
_LINE = 16  # floats in a cache line
_index = numba.uint64  # unsigned indices need no wrap-around check
_compiled = numba.njit(cache=True, nogil=True, fastmath={"contract"})


@cache
def grey_conv_pool(rows: int, columns: int) -> Callable[..., None]:
    """The whole layer for one-channel images, compiled for one output size."""
    cells = rows * columns

    @_compiled
    def run(x: ndarray, weight: ndarray, bias: ndarray, pooled: ndarray, corners: ndarray) -> None:
        patch = np.empty((SIZE + 1, SIZE + 1, cells), np.float32)  # the pixels under each cell
        best = np.empty((len(bias), cells), np.float32)
        winners = np.empty((len(bias), cells), np.uint8)
        for n in range(len(x)):
            for a in range(SIZE + 1):
                for b in range(SIZE + 1):
                    for i in range(rows):
                        for j in range(columns):
                            patch[a, b, i * columns + j] = x[n, 2 * i + a, 2 * j + b, 0]
            for f in range(len(bias)):
                for cell in range(cells):
                    s0 = s1 = s2 = s3 = bias[f]
                    for a in range(SIZE):
                        for b in range(SIZE):
                            w = weight[f, a, b, 0]
                            s0 += w * patch[a, b, cell]
                            s1 += w * patch[a, b + 1, cell]
                            s2 += w * patch[a + 1, b, cell]
                            s3 += w * patch[a + 1, b + 1, cell]
                    best[f, cell], winners[f, cell] = _winner(np.float32(0), s0, s1, s2, s3)
            image, won = pooled[n].reshape(cells, -1), corners[n].reshape(cells, -1)
            for f in range(len(bias)):
                for cell in range(cells):
                    image[cell, f], won[cell, f] = best[f, cell], winners[f, cell]

    return run


@_compiled
def pool(maps: ndarray, pooled: ndarray, corners: ndarray) -> None:
    """Works on bit patterns, as Numba has no bfloat16: positive floats sort like their bits."""
    count, rows, columns, channels = pooled.shape
    for n in range(count):
        for i in range(rows):
            for j in range(columns):
                for c in range(channels):
                    s0, s1 = maps[n, 2 * i, 2 * j, c], maps[n, 2 * i, 2 * j + 1, c]
                    s2, s3 = maps[n, 2 * i + 1, 2 * j, c], maps[n, 2 * i + 1, 2 * j + 1, c]
                    pooled[n, i, j, c], corners[n, i, j, c] = _winner(0, s0, s1, s2, s3)


@numba.njit(inline="always")
def _winner(zero: Any, s0: Any, s1: Any, s2: Any, s3: Any) -> tuple[Any, int]:
    """The first of the largest, as in torch's max-pool, unless none is above zero."""
    best, corner = (s0, 0) if s0 > zero else (zero, _INACTIVE)
    best, corner = (s1, 1) if s1 > best else (best, corner)
    best, corner = (s2, 2) if s2 > best else (best, corner)
    return (s3, 3) if s3 > best else (best, corner)


@_compiled
def backward(
    x: ndarray, weight: ndarray, upstream: ndarray, corners: ndarray, wants_x: bool
) -> tuple[ndarray, ndarray, ndarray]:
    """Gradients of `x`, the weight and the bias, from the outputs that have a gradient.

    An image is first cut into overlapping vertical strips as wide as a filter. In a strip every
    window is one contiguous run, so a live output costs one vectorised multiply-add a gradient.
    """
    count, height, width, channels = x.shape
    _, rows, columns, outputs = upstream.shape
    run = SIZE * channels  # the values in one row of a filter
    pitch = run if run < _LINE else _round_up(run, _LINE)
    window = _round_up(SIZE * pitch, 2 * _LINE)  # so that its loops have no scalar remainder
    filters, filter_grad = _aligned(outputs, window), _aligned(outputs, window)
    for a in range(SIZE):
        filters[:, a * pitch : a * pitch + run] = weight.reshape(outputs, SIZE, run)[:, a]
    length = 2 * columns * height * pitch + window
    strips, strip_grad = _aligned(1, length)[0], _aligned(1, length)[0]
    x_grad, bias_grad = np.zeros_like(x if wants_x else x[:0]), np.zeros(outputs, np.float32)

    cells = np.arange(rows * columns)
    cell_start = (2 * (cells % columns * height + cells // columns) * pitch).astype(np.uint32)
    corner_start = np.array([0, height * pitch, pitch, (height + 1) * pitch, 0], np.uint32)
    starts, live = np.zeros(len(cells) + 4, np.uint32), np.zeros(len(cells) + 4, np.float32)
    for n in range(count):
        image, grads, winners = x[n].ravel(), upstream[n].ravel(), corners[n].ravel()
        for j in range(2 * columns):
            for i in range(height):
                strip, pixel = (j * height + i) * pitch, (i * width + j) * channels
                for k in range(SIZE):  # gets unrolled, and is all that a grey image needs
                    strips[_index(strip + k)] = image[_index(pixel + k)]
                for k in range(run if channels > 1 else 0):
                    strips[_index(strip + k)] = image[_index(pixel + k)]
        for f in range(outputs):
            found = 0
            for cell in range(len(cells)):  # without a branch, which could not be predicted
                place = _index(cell * outputs + f)
                grad, winner = grads[place], winners[place]
                starts[_index(found)] = cell_start[cell] + corner_start[winner]
                live[_index(found)] = grad
                found += (grad != 0) & (winner != _INACTIVE)
            for spare in range(4):
                live[_index(found + spare)] = 0
            for e in range(0, found, 4):  # four at a time, to store a quarter as often
                s0, s1, s2, s3 = starts[e], starts[e + 1], starts[e + 2], starts[e + 3]
                g0, g1, g2, g3 = live[e], live[e + 1], live[e + 2], live[e + 3]
                bias_grad[f] += g0 + g1 + g2 + g3
                for k in range(window):
                    first = g0 * strips[_index(s0 + k)] + g1 * strips[_index(s1 + k)]
                    second = g2 * strips[_index(s2 + k)] + g3 * strips[_index(s3 + k)]
                    filter_grad[f, k] += first + second
            for e in range(found if wants_x else 0):
                start, grad = starts[e], live[e]
                for k in range(window):
                    strip_grad[_index(start + k)] += grad * filters[f, k]
        if wants_x:
            image_grad = x_grad[n].ravel()
            for j in range(2 * columns):
                for i in range(height):
                    strip, pixel = (j * height + i) * pitch, (i * width + j) * channels
                    for k in range(run):
                        image_grad[_index(pixel + k)] += strip_grad[_index(strip + k)]
            strip_grad[:] = 0
    weight_grad = np.empty_like(weight)
    for a in range(SIZE):
        weight_grad.reshape(outputs, SIZE, run)[:, a] = filter_grad[:, a * pitch : a * pitch + run]
    return x_grad, weight_grad, bias_grad


@_compiled
def _aligned(rows: int, columns: int) -> ndarray:
    """Zeros that start on a cache line: a vector that straddles two costs double."""
    zeros = np.zeros(rows * columns + _LINE, np.float32)
    skip = -np.int64(zeros.ctypes.data) // zeros.itemsize % _LINE
    return zeros[skip : skip + rows * columns].reshape(rows, columns)


@_compiled
def _round_up(value: int, multiple: int) -> int:
    return value + -value % multiple
